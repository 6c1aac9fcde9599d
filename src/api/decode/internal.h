// The decoders of single fields and kinds, for the table of kinds and for features that decode a Custom object.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "api/decode/decode.h"

namespace zonal::api {

[[nodiscard]] Labels decode_labels(Json map);
[[nodiscard]] SharedLabels decode_labels(Json map, Pool& pool);
[[nodiscard]] Labels decode_annotations(Json map);
[[nodiscard]] Quantity decode_quantity(Json value);
[[nodiscard]] Resources decode_resources(Json map);
[[nodiscard]] UnixSeconds decode_time(Json value);
[[nodiscard]] std::optional<CountOrPercent> decode_count_or_percent(Json value);
[[nodiscard]] std::optional<Selector> decode_selector(Json selector);
[[nodiscard]] Requirement decode_node_requirement(Json requirement);
[[nodiscard]] NodeTerm decode_node_term(Json term);
[[nodiscard]] std::optional<NodeTerms> decode_node_terms(Json node_selector);
[[nodiscard]] NodeAffinity decode_node_affinity(Json affinity);
[[nodiscard]] Taint decode_taint(Json taint);
[[nodiscard]] Toleration decode_toleration(Json toleration);
[[nodiscard]] SpreadConstraint decode_spread(Json constraint, std::vector<std::string>& rejected);
[[nodiscard]] PodAffinity decode_pod_affinity(Json affinity, std::vector<std::string>& rejected);
[[nodiscard]] ClaimSpec decode_claim_spec(Json spec);
[[nodiscard]] std::optional<InlineDisk> decode_in_tree_disk(std::string_view source, Json disk);
[[nodiscard]] PodTemplate decode_template(Json pod_template, Pool& pool);
[[nodiscard]] std::string get_object_text(Json object, const DecodeContext& context);

// Returns the index of `value` in `names`, or 0 if `value` is absent or empty. Throws an InputError for any other
// value.
[[nodiscard]] std::size_t decode_choice(Json value, std::initializer_list<std::string_view> names);

template <typename T>
[[nodiscard]] Object make_object(T object) {
  return std::make_shared<const T>(std::move(object));
}

using KindDecoder = Object(Json object, Meta meta, const DecodeContext& context);
KindDecoder decode_namespace, decode_node, decode_priority_class, decode_runtime_class, decode_limit_range;
KindDecoder decode_pod, decode_budget, decode_pod_autoscaler, decode_service, decode_endpoint_slice;
KindDecoder decode_volume, decode_claim, decode_storage_class, decode_csi_node, decode_csi_driver;
KindDecoder decode_storage_capacity, decode_scheduler_config, decode_custom, decode_config_map;
[[nodiscard]] Object decode_workload(WorkloadKind kind, Json object, Meta meta, const DecodeContext& context);

}  // namespace zonal::api
