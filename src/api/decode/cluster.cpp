// Decodes nodes, namespaces, and the kinds that admission plugins read.
#include "api/decode/internal.h"

namespace zonal::api {

Object decode_namespace(Json /*object*/, Meta meta, const DecodeContext& /*context*/) {
  Labels labels = *meta.labels;
  labels.set(kNamespaceNameLabel, meta.name);
  meta.labels = share_labels(std::move(labels));
  return make_object(Namespace{std::move(meta)});
}

Object decode_node(Json object, Meta meta, const DecodeContext& /*context*/) {
  const Json status = object["status"];
  Node node{.meta = std::move(meta),
            .taints = object["spec"]["taints"].decode_list(decode_taint),
            .unschedulable = object["spec"]["unschedulable"].get_bool(),
            .allocatable = decode_resources(status["allocatable"] ? status["allocatable"] : status["capacity"])};
  for (const Json condition : status["conditions"].get_items()) {
    if (condition["type"].get_view() == "Ready") node.ready = condition["status"].get_view() == "True";
  }
  for (const Json image : status["images"].get_items()) {
    const std::int64_t bytes = image["sizeBytes"].get_int64();
    for (const Json name : image["names"].get_items()) node.images.push_back({hash_image_name(name.get_view()), bytes});
  }
  node.images.shrink_to_fit();
  return make_object(std::move(node));
}

Object decode_priority_class(Json object, Meta meta, const DecodeContext& /*context*/) {
  return make_object(PriorityClass{
      .meta = std::move(meta),
      .value = object["value"].get_int32(),
      .is_default = object["globalDefault"].get_bool(),
      .never_preempts = decode_choice(object["preemptionPolicy"], {"PreemptLowerPriority", "Never"}) == 1});
}

Object decode_runtime_class(Json object, Meta meta, const DecodeContext& /*context*/) {
  return make_object(RuntimeClass{.meta = std::move(meta),
                                  .overhead = decode_resources(object["overhead"]["podFixed"]),
                                  .node_selector = decode_labels(object["scheduling"]["nodeSelector"]),
                                  .tolerations = object["scheduling"]["tolerations"].decode_list(decode_toleration)});
}

Object decode_limit_range(Json object, Meta meta, const DecodeContext& /*context*/) {
  LimitRange range{.meta = std::move(meta)};
  for (const Json limit : object["spec"]["limits"].get_items()) {
    if (limit["type"].get_view() != "Container") continue;
    range.min.merge_max(decode_resources(limit["min"]));
    range.max.apply_defaults(decode_resources(limit["max"]));
    range.default_limits.apply_defaults(decode_resources(limit["default"]));
    range.default_requests.apply_defaults(decode_resources(limit["defaultRequest"]));
  }
  range.default_limits.apply_defaults(range.max);
  range.default_requests.apply_defaults(range.default_limits);
  range.default_requests.apply_defaults(range.min);
  return make_object(std::move(range));
}

}  // namespace zonal::api
