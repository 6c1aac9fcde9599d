#include "api/decode/decode.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "api/decode/internal.h"
#include "api/kinds.h"

namespace zonal::api {
namespace {

Meta decode_meta(Json metadata, bool namespaced, const DecodeContext& context) {
  Meta meta{.origin = context.origin};
  std::string_view name_prefix;
  for (const auto [key, value] : metadata.get_fields()) {
    if (key == "name") {
      meta.name = value.get_view();
    } else if (key == "generateName") {
      name_prefix = value.get_view();
    } else if (key == "namespace" && namespaced) {
      meta.ns = value.get_view();
    } else if (key == "uid") {
      meta.uid = value.get_view();
    } else if (key == "labels") {
      meta.labels = decode_labels(value, context.pool);
    } else if (key == "annotations") {
      meta.annotations = decode_annotations(value);
    } else if (key == "creationTimestamp") {
      meta.created = decode_time(value);
    } else if (key == "deletionTimestamp") {
      meta.deleting = static_cast<bool>(value);
    } else if (key == "ownerReferences") {
      for (const Json owner : value.get_items()) {
        if (!owner["controller"].get_bool()) continue;
        meta.owner = context.pool.intern_owner(get_api_group(owner["apiVersion"].get_view()), owner["kind"].get_view(),
                                               owner["name"].get_view());
      }
    }
  }
  if (meta.name.empty() && !name_prefix.empty()) {
    meta.name = fmt::format("{}{}x{}", name_prefix, context.origin.line, context.origin.item);
  }
  if (namespaced && meta.ns.empty()) meta.ns = context.default_namespace;
  return meta;
}

std::optional<std::int32_t> find_desired_replicas(Json object) {
  const Json spec = object["spec"];
  if (!spec.is_object()) return std::nullopt;
  for (const std::string_view key : {"replicas", "instances"}) {
    if (spec[key].is_number()) return static_cast<std::int32_t>(std::clamp(spec[key].get_double(), 0.0, 1e9));
  }
  return std::nullopt;
}

Custom decode_custom_header(Json object, Meta meta, const DecodeContext& context) {
  const TypeMeta type = get_type_meta(object, context);
  return {.meta = std::move(meta),
          .group = std::string(get_api_group(type.api_version)),
          .kind = std::string(type.kind),
          .replicas = find_desired_replicas(object)};
}

// Throws if `type` is a misspelling of a known kind: the API server would reject the object, and skipping it would hide
// a workload. The group of a custom resource always contains a dot.
void reject_misspelled_kind(const TypeMeta& type, std::string_view group) {
  const auto equals_ignoring_case = [](char left, char right) { return (left | 0x20) == (right | 0x20); };
  for (const Kind& each : get_kinds()) {
    if (each.decode == nullptr) continue;
    const bool is_built_in = !each.group.contains('.') || each.group.ends_with(".k8s.io");
    const bool is_plausible_group = each.group == group || (is_built_in && !group.contains('.'));
    if (!is_plausible_group || !std::ranges::equal(each.name, type.kind, equals_ignoring_case)) continue;
    throw InputError(fmt::format("did you mean apiVersion: {}{}{} and kind: {}?", each.group,
                                 each.group.empty() ? "" : "/", each.version, each.name));
  }
}

Object decode_typed(Json object, const TypeMeta& type, const DecodeContext& context) {
  if (type.kind.empty()) throw InputError("kind: missing, so this is not a Kubernetes object");
  const Kind* kind = find_decoded_kind(type.api_version, type.kind);
  if (kind == nullptr) {
    const std::string_view group = get_api_group(type.api_version);
    reject_misspelled_kind(type, group);
    // Retains an unknown custom resource that has replicas: an operator will create pods for it, which reports must
    // mention.
    if (group.empty() || !find_desired_replicas(object)) return {};
    return make_object(decode_custom_header(object, decode_meta(object["metadata"], true, context), context));
  }
  Meta meta = decode_meta(object["metadata"], kind->namespaced, context);
  if (meta.name.empty() && !kind->plural.empty()) throw InputError("metadata.name: missing");
  return kind->decode(object, std::move(meta), context);
}

std::string format_error_prefix(Json object, const TypeMeta& type) {
  std::string prefix(type.kind);
  const Json metadata = object.is_object() ? object["metadata"] : Json();
  if (metadata.is_object() && metadata["name"].is_string()) {
    const Json ns = metadata["namespace"];
    prefix += fmt::format("{}{}{}", prefix.empty() ? "" : " ", ns.is_string() ? ns.get_string() + "/" : "",
                          metadata["name"].get_view());
  }
  return prefix.empty() ? prefix : prefix + ": ";
}

}  // namespace

Object decode_object(Json object, const DecodeContext& context) {
  TypeMeta type;
  try {
    if (!object) return {};
    type = get_type_meta(object, context);
    return decode_typed(object, type, context);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}: {}{}", to_string(context.origin), format_error_prefix(object, type), error.what()));
  }
}

Object decode_custom(Json object, Meta meta, const DecodeContext& context) {
  Custom decoded = decode_custom_header(object, std::move(meta), context);
  decoded.text = get_object_text(object, context);
  return make_object(std::move(decoded));
}

Object decode_config_map(Json object, Meta meta, const DecodeContext& context) {
  if (meta.name != Provenance::kConfigMapName) {
    return is_known_config_map(meta.name) ? decode_custom(object, std::move(meta), context) : Object();
  }
  const Json data = object["data"];
  Provenance provenance{.meta = std::move(meta),
                        .server_version = data["serverVersion"].get_string(),
                        .trimmed = data["trimmed"].get_view() == "true"};
  for (const auto kind : std::views::split(data["forbidden"].get_view(), ',')) {
    provenance.forbidden_kinds.emplace_back(kind.begin(), kind.end());
  }
  return make_object(std::move(provenance));
}

ObjectRef identify_object(Json object, const DecodeContext& context) {
  const TypeMeta type = get_type_meta(object, context);
  const Json metadata = object["metadata"];
  const auto get_metadata_string = [&](std::string_view key) {
    return metadata.is_object() && metadata[key].is_string() ? metadata[key].get_string() : std::string();
  };
  return {std::string(get_api_group(type.api_version)), std::string(type.kind), get_metadata_string("namespace"),
          get_metadata_string("name"), context.origin};
}

TypeMeta get_type_meta(Json object, const DecodeContext& context) {
  TypeMeta type{context.api_version, context.kind};
  for (const auto [key, value] : object.get_fields()) {
    if (key == "apiVersion" && value) type.api_version = value.get_view();
    if (key == "kind" && value) type.kind = value.get_view();
  }
  return type;
}

std::string get_object_text(Json object, const DecodeContext& context) {
  if (object["kind"]) return context.text.empty() ? object.dump() : std::string(context.text);
  return fmt::format(R"({{"apiVersion":"{}","kind":"{}",{})", context.api_version, context.kind,
                     object.dump().substr(1));
}

}  // namespace zonal::api
