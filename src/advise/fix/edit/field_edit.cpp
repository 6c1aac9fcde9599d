#include "advise/fix/edit/field_edit.h"

#include <nlohmann/json.hpp>
#include <utility>

namespace zonal::advise {
namespace {

// A node is an object, a null, or a string that holds any value in serialized form. A merge patch looks only into
// objects, so other values need no tree, and their numbers and escapes stay as JsonWriter writes them.
using PatchTree = nlohmann::ordered_json;

PatchTree to_patch_tree(Json json) {
  if (!json) return nullptr;
  if (!json.is_object()) return json.dump();
  PatchTree tree(PatchTree::value_t::object);
  for (const auto [key, value] : json.get_fields()) tree[std::string(key)] = to_patch_tree(value);
  return tree;
}

PatchTree build_patch_tree(const FieldEdits& edits) {
  thread_local JsonParser parser;
  PatchTree tree(PatchTree::value_t::object);
  for (const auto& [path, value] : edits) {
    PatchTree* node = &tree;
    for (const std::string_view key : path) node = &(*node)[std::string(key)];
    *node = to_patch_tree(parser.parse(value.text));
  }
  return tree;
}

// Expands only the objects that `patch` descends into.
PatchTree load_merge_target(Json original, const PatchTree& patch) {
  if (!original.is_object() || !patch.is_object()) return original.dump();
  PatchTree::object_t members;
  for (const auto [key, value] : original.get_fields()) {
    std::string name(key);
    if (const auto member_patch = patch.find(name); member_patch != patch.end()) {
      members[name] = load_merge_target(value, *member_patch);
    } else {
      members.emplace_back(std::move(name), value.dump());  // Avoids the linear search of operator[].
    }
  }
  return members;
}

void write_patch_tree(const PatchTree& tree, JsonWriter& out) {
  if (tree.is_null()) return void(out.write_value(std::nullopt));
  if (tree.is_string()) return void(out.write_raw(tree.get_ref<const std::string&>()));
  out.begin_object();
  for (const auto& [key, value] : tree.get_ref<const PatchTree::object_t&>()) {
    write_patch_tree(value, out.write_key(key));
  }
  out.end_object();
}

JsonValue take_json_value(JsonWriter& out) {
  JsonValue value(std::nullopt);
  value.text = out.take_text();
  return value;
}

JsonValue serialize_patch_tree(const PatchTree& tree) {
  JsonWriter out;
  write_patch_tree(tree, out);
  return take_json_value(out);
}

}  // namespace

JsonValue make_json_array(const std::vector<JsonValue>& items) {
  JsonWriter out;
  out.begin_array();
  for (const JsonValue& item : items) out.write_raw(item.text);
  return take_json_value(out.end_array());
}

JsonValue make_json_object(const FieldEdits& edits) { return serialize_patch_tree(build_patch_tree(edits)); }

JsonValue apply_edits(Json original, const FieldEdits& edits) {
  const PatchTree patch = build_patch_tree(edits);
  PatchTree target = load_merge_target(original, patch);
  target.merge_patch(patch);
  return serialize_patch_tree(target);
}

}  // namespace zonal::advise
