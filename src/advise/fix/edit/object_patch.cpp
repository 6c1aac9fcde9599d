#include "advise/fix/edit/object_patch.h"

#include <set>
#include <vector>

#include "base/json_writer.h"

namespace zonal::advise {
namespace {

// Returns an absent value if `object` has no field at `path`.
Json find_field(Json object, const std::vector<std::string_view>& path) {
  for (const std::string_view key : path) object = object.is_object() ? object[key] : Json();
  return object;
}

// Writes the members of `object` that `patch` contains.
void write_patched_fields(Json object, Json patch, JsonWriter& out) {
  if (!patch.is_object() || !object.is_object()) return void(out.write_raw(object.dump()));
  out.begin_object();
  for (const auto [key, value] : patch.get_fields()) {
    if (object[key]) write_patched_fields(object[key], value, out.write_key(key));
  }
  out.end_object();
}

// A strategic merge matches constraints by topologyKey and can only add fields, so other edits must replace the list.
bool needs_replace_directive(Json before, Json after) {
  std::set<std::string_view> keys;
  std::vector<Json> edited = after.decode_list([](Json each) { return each; });
  for (const Json each : edited) {
    if (!keys.insert(each["topologyKey"].get_view()).second) return true;
  }
  std::size_t position = 0;
  for (const Json old : before.get_items()) {
    if (position == edited.size()) return true;
    const Json current = edited[position++];
    for (const std::string_view field : {"topologyKey", "whenUnsatisfiable", "labelSelector"}) {
      if (old[field].dump() != current[field].dump()) return true;
    }
    if (old["minDomains"] && !current["minDomains"]) return true;
  }
  return false;
}

}  // namespace

ObjectPatch make_object_patch(std::string_view original, std::string_view ns, FieldEdits edits) {
  thread_local JsonParser parser;
  const Json object = parser.parse(original);
  std::erase_if(edits, [&](const FieldEdit& edit) { return edit.value.is_null() && !find_field(object, edit.path); });
  return {.api_version = object["apiVersion"].get_string(),
          .kind = object["kind"].get_string(),
          .ns = std::string(ns),
          .name = object["metadata"]["name"].get_string(),
          .original = std::string(original),
          .patch = edits.empty() ? "" : make_json_object(edits).text,
          .patched_object = apply_edits(object, edits).text};
}

std::string make_strategic_patch(const ObjectPatch& object_patch) {
  JsonParser original_parser;
  JsonParser patch_parser;
  const Json original = original_parser.parse(object_patch.original);
  const Json patch = patch_parser.parse(object_patch.patch);
  FieldEdits fields{{{"apiVersion"}, object_patch.api_version},
                    {{"kind"}, object_patch.kind},
                    {{"metadata", "name"}, object_patch.name}};
  if (original["metadata"]["namespace"]) fields.push_back({{"metadata", "namespace"}, object_patch.ns});
  for (const auto [key, value] : patch["metadata"].get_fields()) fields.push_back({{"metadata", key}, value});
  if (patch["spec"]) fields.push_back({{"spec"}, patch["spec"]});

  const std::vector<std::string_view> spread_path{"spec", "template", "spec", "topologySpreadConstraints"};
  const Json constraints = find_field(patch, spread_path);
  const bool is_built_in = object_patch.api_version == "apps/v1" || object_patch.api_version == "v1";
  if (constraints && is_built_in && needs_replace_directive(find_field(original, spread_path), constraints)) {
    std::vector<JsonValue> items = constraints.decode_list([](Json each) { return JsonValue(each); });
    items.push_back(make_json_object({{{"$patch"}, "replace"}}));
    fields.push_back({spread_path, make_json_array(items)});
  }
  return make_json_object(fields).text;
}

PatchedFields extract_patched_fields(const ObjectPatch& object_patch) {
  JsonParser object_parser;
  JsonParser patch_parser;
  const Json patch = object_patch.patch.empty() ? Json() : patch_parser.parse(object_patch.patch);
  const auto extract_fields = [&](std::string_view object) {
    JsonWriter out;
    if (!object.empty()) write_patched_fields(object_parser.parse(object), patch, out);
    return out.take_text();
  };
  return {.before = extract_fields(object_patch.original), .after = extract_fields(object_patch.patched_object)};
}

}  // namespace zonal::advise
