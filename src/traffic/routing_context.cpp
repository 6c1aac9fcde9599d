#include "traffic/routing_context.h"

namespace zonal::traffic {

RoutingContext::RoutingContext(const ServiceRegistry& registry, cluster::Cluster& cluster)
    : registry_(&registry), cluster_(&cluster), matchers_(registry.targets().size(), cluster::MatcherId::kNone) {}

const NodeLocality* RoutingContext::intern_node_locality(std::string zone, std::string_view labelled_zone,
                                                         const istio::Locality* locality) {
  NodeLocality node_locality{std::move(zone), std::string(labelled_zone), locality};
  return &node_localities_.try_emplace({node_locality.zone, node_locality.labelled_zone, locality->text}, node_locality)
              .first->second;
}

const NodeLocality* RoutingContext::get_zone_locality(std::string_view region, std::string_view zone) {
  return intern_node_locality(registry_->format_zone_name(region, zone), zone, localities_.intern(""));
}

const NodeLocality* RoutingContext::get_node_locality(NodeId node) {
  if (!valid(node)) return get_zone_locality("", "");
  if (to_index(node) >= nodes_.size()) nodes_.resize(cluster_->nodes().get_slot_count());
  CachedNode& cached = nodes_[to_index(node)];
  const api::Shared<api::Node>& object = cluster_->nodes()[node].object;
  if (cached.node_locality == nullptr || cached.object != object) {
    cached = {object, !object
                          ? get_zone_locality("", "")
                          : intern_node_locality(registry_->format_zone_name(object->get_region(), object->get_zone()),
                                                 object->meta.labels->get(api::kZoneLabel),
                                                 localities_.intern_node_locality(*object->meta.labels))};
  }
  return cached.node_locality;
}

cluster::MatcherId RoutingContext::get_matcher(const ServiceTarget& target) {
  const api::Service& service = *target.service;
  if (service.selector.empty() || target.kind == ServiceTarget::Kind::kRemoteService) return cluster::MatcherId::kNone;
  cluster::MatcherId& matcher = matchers_[&target - registry_->targets().data()];
  if (!valid(matcher)) {
    cluster::LabelIndex& labels = cluster_->labels();
    matcher = labels.intern(labels.intern_namespace(service.meta.ns), api::Selector::from_labels(service.selector));
  }
  return matcher;
}

bool RoutingContext::is_in_mesh(PodId pod) const {
  const cluster::Pod& row = (*cluster_)[pod];
  const cluster::CompiledPodSpec& shape = (*cluster_)[row.spec_id];
  if (istio::has_proxy(*shape.spec)) return true;
  if (row.source != nullptr || shape.spec->host_network) return false;
  const api::Labels& labels = cluster_->get_pod_labels(pod);
  const api::Labels& ns = cluster_->labels().get_labels(shape.ns);
  constexpr std::string_view kInject = "sidecar.istio.io/inject";
  const bool opts_out =
      labels.get(kInject) == "false" ||
      (valid(row.set) && (*cluster_)[row.set].revision_template->pod.annotations.get(kInject) == "false");
  if (opts_out || ns.get("istio-injection") == "disabled") return false;
  return ns.get("istio-injection") == "enabled" || ns.has("istio.io/rev") || labels.get(kInject) == "true" ||
         labels.has("istio.io/rev");
}

istio::WorkloadInstance RoutingContext::make_instance(PodId pod) {
  const cluster::Pod& row = (*cluster_)[pod];
  istio::WorkloadInstance instance{.ns = cluster_->labels().get_name((*cluster_)[row.spec_id].ns),
                                   .cluster = registry_->get_cluster_name(),
                                   .labels = &cluster_->get_pod_labels(pod)};
  if (row.source != nullptr) instance.address = row.source->ip;
  if (row.is_bound()) instance.node = cluster_->nodes().name(row.node);
  instance = resolve_pod_instance(get_mesh(), instance, get_node_locality(row.node)->locality, localities_);
  // Sidecar injection would add the tlsMode label.
  if (row.source == nullptr && get_mesh().networks.has_gateways()) instance.accepts_mtls = is_in_mesh(pod);
  return instance;
}

}  // namespace zonal::traffic
