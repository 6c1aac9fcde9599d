#include "live/lab/synthetic_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/json_writer.h"
#include "kube/merge_patch.h"
#include "simulate/synthetic/synthetic_cluster.h"

namespace zonal::live::lab {
namespace {

void begin_manifest(JsonWriter& out, std::string_view kind, const api::Meta& meta,
                    const api::Labels& annotations = {}) {
  out.begin_object().write_field("kind", kind).write_key("metadata").begin_object().write_field("name", meta.name);
  out.write_field("namespace", meta.ns);
  for (const auto& [key, map] : {std::pair{"labels", meta.labels.get()}, std::pair{"annotations", &annotations}}) {
    out.write_key(key).begin_object();
    for (const auto& [name, value] : *map) out.write_field(name, value);
    out.end_object();
  }
  out.end_object();
}

std::string to_manifest_json(const api::Node& node) {
  JsonWriter out;
  begin_manifest(out, "Node", node.meta);
  out.write_key("spec").begin_object().write_key("taints").begin_array();
  for (const api::Taint& taint : node.taints) {
    out.begin_object().write_field("key", taint.key).write_field("value", taint.value);
    out.write_field("effect", get_name(taint.effect)).end_object();
  }
  out.end_array().end_object().write_key("status").begin_object().write_key("capacity").begin_object();
  for (const auto& [name, quantity] : node.allocatable) out.write_field(name, fmt::format("{}m", quantity.milli));
  return out.end_object().end_object().end_object().take_text();
}

std::string to_manifest_json(const api::StorageClass& storage_class) {
  JsonWriter out;
  begin_manifest(out, "StorageClass", storage_class.meta,
                 {{"storageclass.kubernetes.io/is-default-class", storage_class.is_default ? "true" : "false"}});
  out.write_field("provisioner", storage_class.provisioner).write_key("volumeBindingMode");
  return out.write_value(storage_class.waits_for_consumer ? "WaitForFirstConsumer" : "Immediate")
      .end_object()
      .take_text();
}

std::string to_manifest_json(const api::Claim& claim) {
  JsonWriter out;
  begin_manifest(out, "PersistentVolumeClaim", claim.meta);
  out.write_key("spec")
      .begin_object()
      .write_field("storageClassName", claim.spec.storage_class)
      .write_key("accessModes")
      .begin_array();
  out.write_value((claim.spec.access & api::kReadWriteMany) != 0 ? "ReadWriteMany" : "ReadWriteOnce").end_array();
  out.write_key("resources").begin_object().write_key("requests").begin_object();
  out.write_field("storage", std::to_string(std::max<std::int64_t>(claim.spec.size.to_units(), 1)));
  return out.end_object().end_object().end_object().end_object().take_text();
}

// Objects are immutable, so an object of `completed` that is not in `original` was added or replaced.
template <typename T>
void add_new_objects(const api::Objects& original, const api::Objects& completed, Manifests& manifests) {
  const std::set<api::Shared<T>> unchanged(original.all<T>().begin(), original.all<T>().end());
  for (const auto& object : completed.all<T>()) {
    if (!unchanged.contains(object)) manifests.add(to_manifest_json(*object), object->meta.origin);
  }
}

// Removes the fields that depend on nodes absent from the input.
void remove_node_references(Manifests& manifests) {
  for (const Manifest& manifest : std::vector(manifests.get_all())) {
    if (manifest.kind != "Pod" && manifest.kind != "CSIDriver") continue;
    manifests.add(kube::apply_merge_patch(manifest.text, R"({"spec":{"nodeName":null,"storageCapacity":null}})"),
                  manifest.origin);
  }
}

}  // namespace

std::string add_synthetic_cluster(Manifests& manifests, const simulate::SyntheticClusterSpec& spec) {
  const api::Objects original = manifests.to_objects();
  original.require_valid();
  if (manifests.has_kind("Node")) return {};
  api::Objects completed = original;
  std::string description = simulate::generate_synthetic_cluster(completed, spec);
  add_new_objects<api::Node>(original, completed, manifests);
  add_new_objects<api::StorageClass>(original, completed, manifests);
  add_new_objects<api::Claim>(original, completed, manifests);
  remove_node_references(manifests);
  return description;
}

}  // namespace zonal::live::lab
