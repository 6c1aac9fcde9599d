#include "traffic/kube_proxy/hints.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/string_format.h"

namespace zonal::traffic {
namespace {

bool is_hintable(const Endpoint& endpoint) { return endpoint.ready && endpoint.mesh_endpoint == nullptr; }

int count_hintable(const Backends& backends) {
  return static_cast<int>(std::ranges::count_if(backends.endpoints, is_hintable));
}

std::optional<HintsDisabledReason::Kind> find_disabled_kind(const Backends& backends, const ZoneCpu& cpu,
                                                            int endpoints) {
  if (!cpu.has_sufficient_info()) return HintsDisabledReason::Kind::kNodeInformation;
  if (endpoints < std::ssize(cpu.millicores())) return HintsDisabledReason::Kind::kTooFewEndpoints;
  if (!cpu.can_allocate(endpoints)) return HintsDisabledReason::Kind::kOverload;
  const auto lacks_zone = [](const Endpoint& each) {
    return is_hintable(each) && each.node_locality->labelled_zone.empty();
  };
  if (std::ranges::any_of(backends.endpoints, lacks_zone)) return HintsDisabledReason::Kind::kEndpointWithoutZone;
  return std::nullopt;
}

void assign_local_hints(Backends& backends, bool with_nodes) {
  for (Endpoint& each : backends.endpoints) {
    if (!is_hintable(each)) continue;
    if (!each.node_locality->labelled_zone.empty()) each.for_zones = {each.node_locality->labelled_zone};
    if (with_nodes) each.for_node = each.node;
  }
}

// The controller breaks ties at random; this function picks the zone that sorts first.
void redistribute_hints(Backends& backends, const ZoneCpu& cpu, int endpoints) {
  struct ZoneBalance {
    std::string_view name;
    double surplus = 0;
    double deficit = 0;
    std::size_t next_index = 0;  // No endpoint before this index can still be reassigned.
  };
  std::vector<ZoneBalance> zones;
  std::map<std::string_view, int> counts = count_endpoints_by_hinted_zone(backends);
  for (const auto& [name, millicores] : cpu.millicores()) {
    const double target = std::max<double>(cpu.get_share(name) * endpoints, cpu.compute_min_endpoints(name, endpoints));
    zones.push_back({name, counts[name] - target, target - counts[name]});
  }
  for (;;) {
    ZoneBalance& donor = *std::ranges::max_element(zones, {}, &ZoneBalance::surplus);
    ZoneBalance& recipient = *std::ranges::max_element(zones, {}, &ZoneBalance::deficit);
    if (donor.surplus < 0.5 || recipient.deficit < 0.5 || (donor.surplus < 1 && recipient.deficit < 1)) return;
    --donor.surplus;
    --recipient.deficit;
    const auto is_in_donor_zone = [&](const Endpoint& each) {
      return is_hintable(each) && each.node_locality->labelled_zone == donor.name;
    };
    while (!is_in_donor_zone(backends.endpoints[donor.next_index])) ++donor.next_index;
    backends.endpoints[donor.next_index++].for_zones = {recipient.name};
  }
}

bool has_zone_and_cpu(RoutingContext& context, NodeId node) {
  return !context.get_node_locality(node)->labelled_zone.empty() &&
         context.cluster().nodes()[node].object->allocatable.get(api::kCpu).milli != 0;
}

}  // namespace

HintMode get_hint_mode(const api::Service& service) {
  const std::string* mode = service.meta.annotations.find(kHintAnnotations[0]);
  if (mode == nullptr) mode = service.meta.annotations.find(kHintAnnotations[1]);
  if (mode != nullptr && (*mode == "Auto" || *mode == "auto")) return HintMode::kAuto;
  const std::string& preference = service.traffic_distribution;
  if (preference == "PreferSameNode") return HintMode::kSameNode;
  return preference == "PreferClose" || preference == "PreferSameZone" ? HintMode::kSameZone : HintMode::kNone;
}

bool is_control_plane(const api::Labels& node) {
  return node.has("node-role.kubernetes.io/control-plane") || node.has("node-role.kubernetes.io/master");
}

ZoneCpu ZoneCpu::from_ready_nodes(RoutingContext& context) {
  ZoneCpu cpu;
  const cluster::Nodes& nodes = context.cluster().nodes();
  nodes.present().for_each([&](NodeId node) {
    if (nodes[node].ready) cpu.count_node(context, node, 1);
  });
  return cpu;
}

void ZoneCpu::count_node(RoutingContext& context, NodeId node, int sign) {
  const api::Node& object = *context.cluster().nodes()[node].object;
  if (is_control_plane(*object.meta.labels)) return;
  if (!has_zone_and_cpu(context, node)) {
    incomplete_node_count_ += sign;
    return;
  }
  const std::int64_t change = sign * object.allocatable.get(api::kCpu).milli;
  const std::string& zone = context.get_node_locality(node)->labelled_zone;
  total_ += change;
  millicores_[zone] += change;
  if (millicores_[zone] == 0) millicores_.erase(zone);
}

double ZoneCpu::get_share(std::string_view zone) const {
  return static_cast<double>(millicores_.at(zone)) / static_cast<double>(total_);
}

int ZoneCpu::compute_min_endpoints(std::string_view zone, int endpoints) const {
  // Keep this order of operations: floating-point rounding decides the boundary cases.
  return static_cast<int>(std::ceil(get_share(zone) * endpoints * (1 / 1.2)));
}

bool ZoneCpu::can_allocate(int endpoints) const {
  int needed = 0;
  for (const auto& [zone, millicores] : millicores_) needed += compute_min_endpoints(zone, endpoints);
  return has_sufficient_info() && endpoints > 0 && needed <= endpoints;
}

std::string format_event_message(const HintsDisabledReason& reason) {
  const std::string counts = fmt::format(" ({} endpoints, {} zones)", reason.endpoint_count, reason.zone_count);
  std::string text;
  switch (reason.kind) {
    case HintsDisabledReason::Kind::kNodeInformation:
      text = "Insufficient Node information: allocatable CPU or zone not specified on one or more nodes";
      break;
    case HintsDisabledReason::Kind::kTooFewEndpoints: text = "Insufficient number of endpoints" + counts; break;
    case HintsDisabledReason::Kind::kOverload:
      text = "Unable to allocate minimum required endpoints to each zone without exceeding overload threshold" + counts;
      break;
    case HintsDisabledReason::Kind::kEndpointWithoutZone:
      text = "One or more endpoints do not have a zone specified";
      break;
  }
  return text + (reason.ipv6 ? ", addressType: IPv6" : ", addressType: IPv4");
}

std::string explain_disabled_reason(RoutingContext& context, const ZoneCpu& cpu, const HintsDisabledReason& reason) {
  std::vector<std::string> names;
  if (reason.kind == HintsDisabledReason::Kind::kEndpointWithoutZone)
    return fmt::format("an endpoint's node has no {} label", api::kZoneLabel);
  if (reason.kind == HintsDisabledReason::Kind::kNodeInformation) {
    const cluster::Nodes& nodes = context.cluster().nodes();
    nodes.present().for_each([&](NodeId node) {
      if (nodes[node].ready && !has_zone_and_cpu(context, node) && !is_control_plane(nodes[node].get_labels()))
        names.push_back(nodes.name(node));
    });
    if (names.empty()) return "fewer than two zones have Ready nodes";
    std::ranges::sort(names);
    return fmt::format("{} {} no {} label or no allocatable CPU", format_list(names),
                       names.size() == 1 ? "has" : "have", api::kZoneLabel);
  }
  int required_count = reason.endpoint_count + 1;
  while (!cpu.can_allocate(required_count)) ++required_count;
  const std::string ready = format_count(reason.endpoint_count, "ready endpoint");
  if (reason.kind == HintsDisabledReason::Kind::kTooFewEndpoints) {
    return fmt::format("{} cannot cover {} zones; {} would", ready, reason.zone_count, required_count);
  }
  for (const auto& [zone, millicores] : cpu.millicores()) {
    names.push_back(fmt::format("{} in {}", cpu.compute_min_endpoints(zone, reason.endpoint_count), zone));
  }
  return fmt::format("there are {}, but by CPU the zones need {}; {} would do", ready, format_list(names, 6),
                     required_count);
}

std::optional<HintsDisabledReason> assign_hints(Backends& backends, const ZoneCpu& cpu) {
  for (Endpoint& each : backends.endpoints) {
    each.for_zones.clear();
    each.for_node = NodeId::kNone;
  }
  const HintMode mode = get_hint_mode(*backends.service);
  if (mode == HintMode::kNone) return std::nullopt;
  const int endpoints = count_hintable(backends);
  if (const auto kind = mode == HintMode::kAuto ? find_disabled_kind(backends, cpu, endpoints) : std::nullopt) {
    return HintsDisabledReason{*kind, endpoints, static_cast<int>(cpu.millicores().size()), backends.service->ipv6};
  }
  assign_local_hints(backends, mode == HintMode::kSameNode);
  if (mode == HintMode::kAuto) redistribute_hints(backends, cpu, endpoints);
  return std::nullopt;
}

bool is_overloaded(const Backends& backends, const ZoneCpu& cpu) {
  if (get_hint_mode(*backends.service) != HintMode::kAuto || !is_hinted(backends)) return false;
  std::map<std::string_view, int> counts = count_endpoints_by_hinted_zone(backends);
  const int endpoints = count_hintable(backends);
  return !cpu.has_sufficient_info() || std::ranges::any_of(cpu.millicores(), [&](const auto& zone) {
    return counts[zone.first] < cpu.compute_min_endpoints(zone.first, endpoints);
  });
}

bool is_hinted(const Backends& backends) {
  return std::ranges::any_of(backends.endpoints, [](const Endpoint& each) {
    return each.ready && (!each.for_zones.empty() || valid(each.for_node));
  });
}

std::map<std::string_view, int> count_endpoints_by_hinted_zone(const Backends& backends) {
  std::map<std::string_view, int> counts;
  for (const Endpoint& each : backends.endpoints) {
    if (!each.ready) continue;
    for (const std::string_view zone : each.for_zones) ++counts[zone];
  }
  return counts;
}

HintGaps find_hint_gaps(RoutingContext& context, const Backends& backends, const ZoneCpu& cpu) {
  HintGaps gaps;
  if (get_hint_mode(*backends.service) != HintMode::kAuto || !cpu.has_sufficient_info()) return gaps;
  const cluster::Cluster& cluster = context.cluster();
  std::map<cluster::WorkloadId, int> ready;
  for (const Endpoint& each : backends.endpoints) {
    if (is_hintable(each) && valid(each.pod) && valid(cluster.get_workload_id(each.pod)))
      ++ready[cluster.get_workload_id(each.pod)];
  }
  int unscaled_count = 0;  // The number of endpoints that the autoscaler does not control.
  for (const auto& [workload, count] : ready) {
    gaps.autoscaler = context.registry().find_autoscaler(cluster[workload].identity->get_key());
    if (gaps.autoscaler == nullptr) continue;
    unscaled_count = count_hintable(backends) - count;
    break;
  }
  // Rounding up adds less than one endpoint per zone, which the 20% overload threshold absorbs from six endpoints per
  // zone upward.
  const int gap_free_count = 6 * static_cast<int>(cpu.millicores().size());
  const int last =
      gaps.autoscaler == nullptr ? gap_free_count : std::min(gap_free_count, gaps.autoscaler->max_replicas);
  for (int replicas = gaps.autoscaler == nullptr ? 1 : std::max(1, gaps.autoscaler->min_replicas); replicas <= last;
       ++replicas) {
    if (!cpu.can_allocate(unscaled_count + replicas)) gaps.replicas.push_back(replicas);
  }
  return gaps;
}

std::string describe_hint_gaps(const HintGaps& gaps) {
  std::vector<std::string> counts;
  counts.reserve(gaps.replicas.size());
  for (const int each : gaps.replicas) counts.push_back(std::to_string(each));
  std::string text = fmt::format("Auto hints are off at {} replicas", format_list(counts, counts.size()));
  if (gaps.autoscaler == nullptr) return text;
  return fmt::format("{}, and autoscaler {} ranges from {} to {}", text, gaps.autoscaler->meta.name,
                     gaps.autoscaler->min_replicas, gaps.autoscaler->max_replicas);
}

}  // namespace zonal::traffic
