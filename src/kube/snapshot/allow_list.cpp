#include "kube/snapshot/allow_list.h"

#include <fmt/core.h>

#include <map>

#include "api/kinds.h"
#include "input/autoscaler_status.h"
#include "input/yaml/yaml.h"
#include "kube/snapshot/field_filter.h"

namespace zonal::kube {
namespace {

constexpr const char* kMetadataFields =
    "metadata{name generateName namespace uid labels annotations:annotations creationTimestamp deletionTimestamp "
    "ownerReferences{apiVersion kind name uid controller}} ";

const api::SharedSnapshotFields& get_shared_fields() {
  static const api::SharedSnapshotFields fields = api::make_shared_snapshot_fields();
  return fields;
}

void filter_annotations(Json annotations, JsonWriter& out) {
  out.begin_object();
  for (const auto [key, value] : annotations.get_fields()) {
    if (api::is_known_annotation(key)) out.write_field(key, value.get_view());
  }
  out.end_object();
}

void filter_volumes(Json volumes, JsonWriter& out) {
  static const FieldFilter filter("name persistentVolumeClaim{claimName} ephemeral{volumeClaimTemplate{spec{" +
                                  get_shared_fields().claim_spec + "}}} " + get_shared_fields().disks);
  out.begin_array();
  for (const Json volume : volumes.get_items()) {
    JsonWriter filtered;
    filter.copy_value(volume, filtered);
    // For any other volume source only the name remains, so the volume is omitted.
    if (const std::string text = filtered.take_text(); text.ends_with("}}")) out.write_raw(text);
  }
  out.end_array();
}

// Retains `message` only for PodScheduled, since a kubelet's messages can contain container output.
void filter_pod_conditions(Json conditions, JsonWriter& out) {
  static const FieldFilter default_filter("type status");
  static const FieldFilter ready_filter("type status lastTransitionTime");
  static const FieldFilter reason_filter("type status reason");
  static const FieldFilter scheduled_filter("type status reason message");
  out.begin_array();
  for (const Json condition : conditions.get_items()) {
    const std::string_view type = condition["type"].get_view();
    const FieldFilter& filter = type == "Ready"                                            ? ready_filter
                                : type == "PodScheduled"                                   ? scheduled_filter
                                : type == "DisruptionTarget" || type == "PodResizePending" ? reason_filter
                                                                                           : default_filter;
    filter.copy_value(condition, out);
  }
  out.end_array();
}

// Filters a ConfigMap value that is a YAML document. The result is written as JSON, which is valid YAML.
void filter_embedded_document(const FieldFilter& filter, Json text, JsonWriter& out) {
  JsonWriter filtered;
  try {
    filter.copy_value(JsonParser().parse(input::convert_yaml_to_json(text.get_view(), "data")), filtered);
    out.write_value(filtered.take_text());
  } catch (const api::InputError&) {
    out.write_value("[ this was not valid YAML");
  }
}

void filter_mesh_config(Json text, JsonWriter& out) {
  static const FieldFilter filter("rootNamespace defaultDestinationRuleExportTo defaultServiceExportTo " +
                                  get_shared_fields().locality + " defaultTrafficPolicy{" +
                                  get_shared_fields().port_policy +
                                  "} serviceSettings{settings{clusterLocal} hosts} "
                                  "defaultConfig{proxyMetadata{ISTIO_META_ENABLE_SELF_DISCOVERY}}");
  filter_embedded_document(filter, text, out);
}

void filter_networks(Json networks, JsonWriter& out) {
  static const FieldFilter filter(
      "endpoints{fromCidr fromRegistry} gateways{registryServiceName address port locality}");
  out.begin_object();
  for (const auto [name, network] : networks.get_fields()) filter.copy_value(network, out.write_key(name));
  out.end_object();
}

void filter_mesh_networks(Json text, JsonWriter& out) {
  static const FieldFilter filter("networks:networks", {{"networks", filter_networks}});
  filter_embedded_document(filter, text, out);
}

// Retains only node group names and maximum sizes, since the other fields can contain cloud provider errors.
void filter_autoscaler_status(Json text, JsonWriter& out) {
  std::string filtered;
  for (const input::AutoscalerGroupStatus& group : input::parse_autoscaler_status(text.get_view()))
    filtered += fmt::format("- name: {}\n  maxSize: {}\n", group.id, group.max_size);
  out.write_value(filtered);
}

// `kind` is null for an unknown custom resource.
const FieldFilter& get_field_filter(const api::Kind* kind) {
  static const FieldFilter::Rewriters rewriters = {
      {"annotations", filter_annotations},      {"volumes", filter_volumes},
      {"podConditions", filter_pod_conditions}, {"mesh", filter_mesh_config},
      {"meshNetworks", filter_mesh_networks},   {"autoscalerStatus", filter_autoscaler_status}};
  static const std::map<const api::Kind*, FieldFilter> filters = [] {
    std::map<const api::Kind*, FieldFilter> parsed;
    for (const api::Kind& each : api::get_kinds())
      parsed.try_emplace(&each, kMetadataFields + each.snapshot_fields, rewriters);
    return parsed;
  }();
  static const FieldFilter custom_resource_filter(
      std::string(kMetadataFields) + "spec{replicas:number instances:number}",
      {{"annotations", filter_annotations},
       {"number", [](Json value, JsonWriter& out) { out.write_raw(value.is_number() ? value.dump() : "null"); }}});
  return kind == nullptr ? custom_resource_filter : filters.at(kind);
}

}  // namespace

std::string filter_allowed_fields(Json object, std::string_view api_version, std::string_view kind) {
  JsonWriter out;
  out.begin_object().write_field("apiVersion", api_version).write_field("kind", kind);
  get_field_filter(api::find_decoded_kind(api_version, kind)).copy_fields(object, out);
  return out.end_object().take_text();
}

}  // namespace zonal::kube
