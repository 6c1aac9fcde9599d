#include "traffic/istio/mesh.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "api/decode/internal.h"
#include "input/yaml/yaml.h"

namespace zonal::traffic::istio {
namespace {

void decode_object(const api::Custom& object, JsonParser& parser, const std::function<void(Json)>& decode) {
  try {
    decode(parser.parse(object.text));
  } catch (const api::InputError& error) {
    throw api::InputError(
        fmt::format("{}: {} {}: {}", to_string(object.meta.origin), object.kind, object.meta.get_key(), error.what()));
  }
}

std::optional<Version> parse_image_version(const api::Container& container, std::string_view program,
                                           std::string_view source) {
  const std::string_view image = std::string_view(container.image).substr(0, container.image.find('@'));
  const std::string_view name = image.substr(image.rfind('/') + 1);
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos || !name.substr(0, colon).ends_with(program)) return std::nullopt;
  return Version::parse(name.substr(colon + 1), source);
}

// Prefers istiod's version to a proxy's, because istiod computes the routing. During an upgrade, returns the newest
// version.
Version detect_version(const api::Objects& objects) {
  std::optional<Version> istiod;
  std::optional<Version> proxy;
  const auto update_newest = [](std::optional<Version>& newest, std::optional<Version> seen) {
    if (seen && (!newest || std::pair(seen->major, seen->minor) > std::pair(newest->major, newest->minor)))
      newest = seen;
  };
  const api::PodSpec* last = nullptr;
  const auto scan_spec = [&](const api::SharedSpec& spec) {
    if (!spec || std::exchange(last, spec.get()) == spec.get()) return;
    for (const auto* containers : {&spec->containers, &spec->init_containers}) {
      for (const api::Container& each : *containers) {
        if (each.name == "discovery") update_newest(istiod, parse_image_version(each, "pilot", "the istiod image"));
        if (each.name == "istio-proxy") update_newest(proxy, parse_image_version(each, "", "a proxy's image"));
      }
    }
  };
  for (const auto& pod : objects.all<api::Pod>()) scan_spec(pod->spec);
  for (const auto& workload : objects.all<api::Workload>()) {
    if (!workload->meta.owner) scan_spec(workload->pod.spec);
  }
  return istiod.value_or(proxy.value_or(Version()));
}

api::Shared<api::Custom> find_config(const api::Objects& objects) {
  api::Shared<api::Custom> best;
  const auto get_rank = [](const api::Meta& meta) {
    return std::tuple(meta.name != "istio", meta.ns != "istio-system", meta.get_key());
  };
  JsonParser parser;
  for (const auto& each : objects.all<api::Custom>()) {
    if (each->kind != "ConfigMap" || !each->meta.name.starts_with("istio")) continue;
    decode_object(*each, parser, [&](Json json) {
      const bool is_mesh = json["data"]["mesh"] || json["data"]["meshNetworks"];
      if (is_mesh && (!best || get_rank(each->meta) < get_rank(best->meta))) best = each;
    });
  }
  return best;
}

// Moves the messages of `state` into `mesh`. Returns true unless `is_excluded`.
bool record_validation_messages(const api::Shared<api::Custom>& object, DecodeState& state, bool is_excluded,
                                Mesh& mesh) {
  for (ValidationMessage& each : state.messages)
    mesh.validation_messages.push_back({object, std::move(each), is_excluded});
  return !is_excluded;
}

// Returns whether DestinationRules are private to their namespace by default.
bool read_settings(Json json, Mesh& mesh) {
  DecodeState state{.supports_zone_aware = mesh.version.is_at_least_1_31()};
  const auto setting = decode_setting(json, state);
  const auto outlier = decode_outlier_detection(json["defaultTrafficPolicy"]["outlierDetection"], state);
  // No webhook validates a ConfigMap; istiod itself ignores an invalid one.
  if (!record_validation_messages(mesh.config, state, state.has_errors(), mesh)) return false;
  if (setting) mesh.setting = setting;
  mesh.default_outlier = outlier;
  if (!json["rootNamespace"].get_view().empty()) mesh.root_namespace = json["rootNamespace"].get_view();
  const Json discovery = json["defaultConfig"]["proxyMetadata"]["ISTIO_META_ENABLE_SELF_DISCOVERY"];
  mesh.self_discovery =
      mesh.version.is_at_least_1_31() && (discovery.is_bool() ? discovery.get_bool() : discovery.get_view() == "true");
  mesh.default_service_export_to = json["defaultServiceExportTo"].get_strings();
  for (const Json each : json["serviceSettings"].get_items()) {
    for (const Json host : each["hosts"].get_items())
      mesh.cluster_local[host.get_string()] = each["settings"]["clusterLocal"].get_bool();
  }
  return std::ranges::count(json["defaultDestinationRuleExportTo"].get_strings(), ".") > 0;
}

PeerAuthentication decode_authentication(const api::Shared<api::Custom>& object, Json spec) {
  const auto decode_mtls_disabled = [](Json mtls) {
    const std::string_view mode = mtls["mode"].get_view();
    return mode.empty() || mode == "UNSET" ? std::nullopt : std::optional(mode == "DISABLE");
  };
  PeerAuthentication decoded{object, api::decode_labels(spec["selector"]["matchLabels"]),
                             decode_mtls_disabled(spec["mtls"])};
  for (const auto [port, mtls] : spec["portLevelMtls"].get_fields()) {
    if (const auto is_disabled = decode_mtls_disabled(mtls)) decoded.mtls_disabled_by_port.emplace(port, *is_disabled);
  }
  return decoded;
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text, std::string_view source) {
  if (text.starts_with('v')) text.remove_prefix(1);
  Version version{.source = std::string(source)};
  const char* end = text.data() + text.size();
  const auto [dot, error] = std::from_chars(text.data(), text.data() + text.size(), version.major);
  if (error != std::errc() || dot == end || *dot != '.' || version.major < 1) return std::nullopt;
  if (std::from_chars(dot + 1, end, version.minor).ec != std::errc()) return std::nullopt;
  return version;
}

void for_each_object(const api::Objects& objects, std::string_view kind,
                     const std::function<void(const api::Shared<api::Custom>&, Json)>& decode) {
  JsonParser parser;
  for (const auto& each : objects.all<api::Custom>()) {
    if (each->kind != kind || each->text.empty() || each->meta.deleting) continue;
    decode_object(*each, parser, [&](Json json) { decode(each, json); });
  }
}

Mesh Mesh::from_objects(const api::Objects& objects, const std::optional<Version>& version) {
  Mesh mesh{.version = version ? *version : detect_version(objects), .config = find_config(objects)};
  bool private_rules = false;
  if (mesh.config) {
    mesh.root_namespace = mesh.config->meta.ns;
    JsonParser outer;
    decode_object(*mesh.config, outer, [&](Json json) {
      JsonParser inner;
      private_rules =
          read_settings(inner.parse(input::convert_yaml_to_json(json["data"]["mesh"].get_view(), "data.mesh")), mesh);
      mesh.networks.read_mesh_networks(
          inner.parse(input::convert_yaml_to_json(json["data"]["meshNetworks"].get_view(), "data.meshNetworks")));
    });
  }
  mesh.cluster_local.emplace("*.kube-system.svc.cluster.local", true);
  mesh.cluster_local.emplace("kubernetes.default.svc.cluster.local", true);
  mesh.cluster_local.emplace(fmt::format("istiod.{}.svc.cluster.local", mesh.get_system_namespace()), true);

  std::vector<DestinationRule> rules;
  for_each_object(objects, "DestinationRule", [&](const auto& object, Json json) {
    DecodeState state{.supports_zone_aware = mesh.version.is_at_least_1_31()};
    DestinationRule rule = decode_destination_rule(object, json, state);
    // An invalid rule that is already stored has bypassed the webhook, and istiod uses it unchanged.
    if (record_validation_messages(object, state, state.has_errors() && !object->meta.is_stored(), mesh))
      rules.push_back(std::move(rule));
  });
  mesh.rules = DestinationRuleIndex(std::move(rules), mesh.root_namespace, private_rules);

  for_each_object(objects, "PeerAuthentication", [&](const auto& object, Json json) {
    mesh.authentications.push_back(decode_authentication(object, json["spec"]));
  });
  std::ranges::sort(mesh.authentications, {}, [](const PeerAuthentication& each) {
    return std::tie(each.object->meta.created, each.object->meta.name, each.object->meta.ns);
  });
  return mesh;
}

bool Mesh::is_cluster_local(std::string_view host) const {
  std::size_t longest = 0;
  bool local = false;
  for (const auto& [pattern, is_local] : cluster_local) {
    if (pattern == host) return is_local;
    if (!matches_host(pattern, host) || pattern.size() < longest) continue;
    longest = pattern.size();
    local = is_local;
  }
  return local;
}

bool Mesh::disables_mtls(const WorkloadInstance& server, std::int32_t port) const {
  const auto find_oldest = [&](std::string_view ns, bool with_selector) {
    return std::ranges::find_if(authentications, [&](const PeerAuthentication& each) {
      return each.object->meta.ns == ns && each.selector.empty() != with_selector && server.has_labels(each.selector);
    });
  };
  const auto workload = server.ns == root_namespace ? authentications.end() : find_oldest(server.ns, true);
  if (workload != authentications.end()) {
    const auto own = workload->mtls_disabled_by_port.find(std::to_string(port));
    if (own != workload->mtls_disabled_by_port.end()) return own->second;
  }
  for (const auto each : {workload, find_oldest(server.ns, false), find_oldest(root_namespace, false)}) {
    if (each != authentications.end() && each->mtls_disabled) return *each->mtls_disabled;
  }
  return false;
}

std::string describe_mesh(const Mesh& mesh) {
  const Version& version = mesh.version;
  return fmt::format(
      "Istio {}.{}{}{}. VirtualServices, Sidecars and ejection by outlier detection are not modelled.", version.major,
      version.minor,
      version.source.empty() ? " or later is assumed, as no image gives a version" : ", from " + version.source,
      mesh.config ? "" : ", with the default mesh settings");
}

bool has_proxy(const api::PodSpec& spec) {
  const auto is_proxy = [](const api::Container& each) { return each.name == "istio-proxy"; };
  return std::ranges::any_of(spec.containers, is_proxy) || std::ranges::any_of(spec.init_containers, is_proxy);
}

}  // namespace zonal::traffic::istio
