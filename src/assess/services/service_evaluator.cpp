#include "assess/services/service_evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "assess/services/service_initial_state.h"
#include "base/string_format.h"
#include "model/reasons/outage.h"
#include "traffic/outage.h"

namespace zonal::assess {
namespace {

using cluster::NodeId;
using traffic::Backends;
using traffic::Endpoint;
using traffic::TrafficFlow;

// With at least this many endpoints, the impact of a single node failure is cached for all equivalent nodes.
constexpr std::size_t kMinEndpointsForCaching = 64;

// Whether `service` selects a single StatefulSet replica. Only the verdict of the whole StatefulSet matters then.
bool is_per_replica_service(const api::Service& service) {
  return service.selector.has("statefulset.kubernetes.io/pod-name") ||
         service.selector.has("apps.kubernetes.io/pod-index");
}

struct ServiceImpact {
  Outcome outcome;
  double unrouted_before = 0;
  bool is_final = false;  // Replacement pods can only improve the outcome.
};

}  // namespace

class ServiceEvaluator::Impl {
 public:
  Impl(const traffic::ServiceRegistry& registry, cluster::Cluster& cluster)
      : context_(registry, cluster),
        first_target_(registry.targets().data()),
        lacks_mesh_rules_(registry.lacks_mesh_rules()),
        all_clients_(traffic::Clients::make_assumed(context_)),
        initial_slot_count_(cluster.nodes().get_slot_count()),
        initial_states_(context_, registry, all_clients_),
        failed_(cluster.nodes().words()) {
    cluster.nodes().alive().for_each([&](NodeId node) { ++nodes_in_zone_[context_.get_node_locality(node)->zone]; });
    lost_endpoint_counts_.resize(initial_states_.services.size());
  }

  void begin_scenario(std::span<const NodeId> failed, bool is_shift) {
    const cluster::Nodes& nodes = context_.cluster().nodes();
    failed_.reset(nodes.words());
    is_shift_ = is_shift;
    cpu_ = initial_states_.cpu;
    std::vector<std::uint32_t> affected;
    std::map<std::string_view, int> failed_in_zone;
    for (const NodeId node : failed) {
      failed_.insert(node);
      if (!nodes[node].alive) continue;
      ++failed_in_zone[context_.get_node_locality(node)->zone];
      if (!is_shift && nodes[node].present && nodes[node].ready) cpu_.count_node(context_, node, -1);
      for (const std::uint32_t service : initial_states_.by_node[to_index(node)]) {
        if (lost_endpoint_counts_[service]++ == 0) affected.push_back(service);
      }
    }
    dead_zones_.clear();
    for (const auto& [zone, count] : failed_in_zone) {
      if (count != nodes_in_zone_[zone] || zone.empty() || is_shift) continue;
      dead_zones_.push_back(zone);
      affected.insert(affected.end(), initial_states_.off_node[zone].begin(), initial_states_.off_node[zone].end());
    }
    const std::vector<std::uint32_t>& overloaded_services = find_overloaded_services();
    affected.insert(affected.end(), overloaded_services.begin(), overloaded_services.end());
    clients_ = all_clients_;
    clients_.remove_nodes(context_, failed, failed_);
    single_failed_node_ = failed.size() == 1 && dead_zones_.empty() ? failed.front() : NodeId::kNone;

    impacts_.clear();
    for (const std::uint32_t service : affected) {
      if (!impacts_.contains(service))
        impacts_.emplace(service, compute_impact(service, std::exchange(lost_endpoint_counts_[service], 0)));
    }
  }

  std::vector<Outcome> evaluate_final_state(std::span<const Outcome> workloads) {
    std::vector<std::uint32_t> services;
    services.reserve(impacts_.size() + workloads.size());
    for (const auto& [service, impact] : impacts_) services.push_back(service);
    for (const Outcome& workload : workloads) {
      if (workload.subject >= initial_states_.by_workload.size()) continue;
      services.insert(services.end(), initial_states_.by_workload[workload.subject].begin(),
                      initial_states_.by_workload[workload.subject].end());
    }
    std::ranges::sort(services);
    services.erase(std::ranges::unique(services).begin(), services.end());
    // An autoscaler's new nodes count towards Auto hints.
    const traffic::ZoneCpu cpu = context_.cluster().nodes().get_slot_count() > initial_slot_count_
                                     ? traffic::ZoneCpu::from_ready_nodes(context_)
                                     : cpu_;
    std::vector<Outcome> outcomes;
    outcomes.reserve(services.size());
    for (const std::uint32_t service : services) {
      const auto impact = impacts_.find(service);
      Outcome outcome = compute_final_outcome(
          initial_states_.services[service],
          impact != impacts_.end() ? impact->second : make_zero_impact(initial_states_.services[service]), cpu);
      if (outcome.ready_min < outcome.ready_before || !outcome.traffic.is_implied_by_workloads)
        outcomes.push_back(std::move(outcome));
    }
    return outcomes;
  }

 private:
  const std::vector<std::uint32_t>& find_overloaded_services() {
    const auto [found, is_new] =
        overloaded_.try_emplace(initial_states_.with_auto_hints.empty() ? initial_states_.cpu : cpu_);
    if (is_new && cpu_ != initial_states_.cpu) {
      std::ranges::copy_if(initial_states_.with_auto_hints, std::back_inserter(found->second),
                           [&](std::uint32_t service) {
                             return traffic::is_overloaded(initial_states_.services[service].backends, cpu_);
                           });
    }
    return found->second;
  }

  [[nodiscard]] ServiceImpact make_zero_impact(const ServiceInitialState& initial) const {
    ServiceImpact impact{
        {{initial.ready, initial.ready}, static_cast<std::uint32_t>(initial.backends.target - first_target_)}};
    impact.outcome.traffic.peak_load = 1;
    return impact;
  }

  ServiceImpact compute_impact(std::uint32_t service, int lost) {
    const ServiceInitialState& initial = initial_states_.services[service];
    if (initial.is_uniform) {
      ServiceImpact impact = make_zero_impact(initial);
      impact.outcome.ready_min -= lost;
      impact.outcome.traffic.lost_share = is_shift_ ? 0 : static_cast<double>(lost) / initial.ready;
      impact.outcome.traffic.peak_load =
          lost == initial.ready ? 0 : static_cast<double>(initial.ready) / (initial.ready - lost);
      return impact;
    }
    if (!valid(single_failed_node_) || initial.backends.endpoints.size() < kMinEndpointsForCaching)
      return compute_routed_impact(initial);
    const auto [found, is_new] = impact_cache_.try_emplace(make_equivalence_key(service));
    if (is_new) {
      found->second = compute_routed_impact(initial);
      found->second.is_final =
          found->second.outcome.traffic.is_implied_by_workloads && found->second.outcome.traffic.lost_after == 0;
    }
    return found->second;
  }

  // Returns a key of all properties that affect routing, for the single failed node and the endpoints of `service` on
  // it.
  std::string make_equivalence_key(std::uint32_t service) {
    const Backends& backends = initial_states_.services[service].backends;
    const cluster::Cluster& cluster = context_.cluster();
    const cluster::Node& node = cluster.nodes()[single_failed_node_];
    std::string key = fmt::format(
        "{} {} {} {} {}", service, is_shift_, static_cast<const void*>(context_.get_node_locality(single_failed_node_)),
        node.object->allocatable.get(api::kCpu).milli, traffic::is_control_plane(node.get_labels()));
    auto& endpoints_by_node = endpoints_by_node_[service];
    if (endpoints_by_node.empty()) {
      for (const Endpoint& each : backends.endpoints) endpoints_by_node.emplace(each.node, &each);
    }
    for (auto [each, end] = endpoints_by_node.equal_range(single_failed_node_); each != end; ++each) {
      const Endpoint& endpoint = *each->second;
      key += fmt::format(" {} {} {}", valid(endpoint.pod) ? to_index(cluster[endpoint.pod].labels) : 0,
                         is_healthy_endpoint(endpoint), endpoint.for_zones.empty() ? "" : endpoint.for_zones.front());
    }
    return key;
  }

  ServiceImpact compute_routed_impact(const ServiceInitialState& initial) {
    const Backends at_failure = traffic::mark_endpoints_dead(initial.backends, [&](const Endpoint& each) {
      const bool on_node = valid(each.node) && context_.cluster().nodes()[each.node].object;
      return on_node ? failed_.contains(each.node) : std::ranges::count(dead_zones_, each.node_locality->zone) > 0;
    });
    const Backends after_withdrawal = traffic::withdraw_dead_endpoints(at_failure, cpu_, is_shift_);
    const TrafficFlow failure_flow = traffic::route_requests(context_, at_failure, clients_);
    const TrafficFlow withdrawal_flow = traffic::route_requests(context_, after_withdrawal, clients_);
    ServiceImpact impact = make_zero_impact(initial);
    Outcome& outcome = impact.outcome;
    impact.unrouted_before = failure_flow.unrouted;
    outcome.ready_min = count_healthy_endpoints(after_withdrawal);
    outcome.traffic.lost_share = is_shift_ ? 0 : failure_flow.failed;
    outcome.traffic.lost_after =
        withdrawal_flow.failed + std::max(0.0, withdrawal_flow.unrouted - failure_flow.unrouted);
    outcome.traffic.peak_load = withdrawal_flow.max_load_endpoint < 0
                                    ? 0
                                    : withdrawal_flow.loads[withdrawal_flow.max_load_endpoint] * initial.ready;
    outcome.traffic.fails_over = traffic::has_failed_over(failure_flow, withdrawal_flow);
    outcome.traffic.hints_drop = traffic::is_hinted(at_failure) && !traffic::is_hinted(after_withdrawal) &&
                                 outcome.ready_min > 0 && !withdrawal_flow.through_mesh;
    if (outcome.traffic.hints_drop) {
      outcome.traffic.is_implied_by_workloads = false;
      if (const auto disabled_reason = traffic::find_hints_disabled_reason(after_withdrawal, cpu_)) {
        outcome.reasons = {disabled_reason->kind == traffic::HintsDisabledReason::Kind::kNodeInformation
                               ? FailureReason(OutageReason::kHintsLackZones)
                               : FailureReason(OutageReason::kHintsDisabled,
                                               explain_disabled_reason(context_, cpu_, *disabled_reason))};
      }
    }
    check_unrouted_clients(initial, after_withdrawal, &withdrawal_flow, outcome);
    return impact;
  }

  // Returns the sent and unrouted requests before the failure, for the clients of `current`. Mesh routing reads the
  // endpoints' pods, which the failure may have deleted, so mesh results are cached rather than recomputed.
  TrafficFlow get_initial_flow(const ServiceInitialState& initial, const traffic::RequestOptions& request,
                               const TrafficFlow& current) {
    if (initial.unrouted.empty()) return traffic::route_requests(context_, initial.backends, clients_, request);
    const auto& shares = initial.unrouted[&request - initial.request_options.data()];
    TrafficFlow flow;
    for (std::size_t i = 0; i < current.group_shares.size(); ++i) {
      const double sent = current.group_shares[i].sent;
      flow.group_shares.push_back({.sent = sent, .unrouted = sent * shares.at(clients_.groups()[i].node_locality)});
      flow.unrouted += flow.group_shares.back().unrouted;
    }
    return flow;
  }

  // `default_flow` is the flow of the default request to `current`.
  void check_unrouted_clients(const ServiceInitialState& initial, const Backends& current,
                              const TrafficFlow* default_flow, Outcome& outcome) {
    if (count_healthy_endpoints(current) == 0 || outcome.verdict == Verdict::kDown) return;
    for (const traffic::RequestOptions& request : initial.request_options) {
      const TrafficFlow flow = &request == initial.request_options.data()
                                   ? *default_flow
                                   : traffic::route_requests(context_, current, clients_, request);
      if (flow.unrouted == 0 && flow.failed == 0) continue;
      const std::vector<std::string> zones =
          traffic::find_unrouted_zones(clients_, get_initial_flow(initial, request, flow), flow);
      if (zones.empty()) continue;
      outcome.traffic.is_implied_by_workloads = false;
      outcome.verdict = request.subset.empty() ? Verdict::kDown : Verdict::kUnknown;
      outcome.reasons = {{OutageReason::kNoRoute, traffic::describe_request(request), zones,
                          count_healthy_endpoints(current), flow.rules.front()}};
      if (request.subset.empty()) return;
      outcome.reasons.emplace_back(OutageReason::kSubsetUseUnknown);
    }
  }

  Outcome compute_final_outcome(const ServiceInitialState& initial, ServiceImpact impact, const traffic::ZoneCpu& cpu) {
    Outcome& outcome = impact.outcome;
    const traffic::ServiceTarget& target = *initial.backends.target;
    outcome.ready_after = initial.owns_workloads ? initial.count_serving_pods(context_.cluster()) : outcome.ready_min;
    const bool has_exact_count =
        initial.owns_workloads && (initial.is_uniform || (impact.is_final && outcome.ready_after >= outcome.ready_min));
    bool has_lost_hints = outcome.traffic.hints_drop;
    if (!has_exact_count && !initial.workloads.empty()) {
      Backends current = traffic::mark_endpoints_dead(
          traffic::find_backends(context_, target, traffic::EndpointSource::kPods), [&](const Endpoint& each) {
            return each.mesh_endpoint != nullptr && std::ranges::count(dead_zones_, each.node_locality->zone) > 0;
          });
      outcome.ready_after = count_healthy_endpoints(current);
      if (!initial.is_uniform && (outcome.ready_min < initial.ready || outcome.ready_after != initial.ready)) {
        std::erase_if(current.endpoints, [](const Endpoint& each) {
          return !each.alive && each.mesh_endpoint != nullptr && each.mesh_endpoint->health_checked;
        });
        traffic::assign_hints(current, cpu);
        const TrafficFlow final_flow = traffic::route_requests(context_, current, clients_);
        if (outcome.ready_min == initial.ready)
          impact.unrouted_before = get_initial_flow(initial, initial.request_options.front(), final_flow).unrouted;
        outcome.traffic.lost_after = final_flow.failed + std::max(0.0, final_flow.unrouted - impact.unrouted_before);
        has_lost_hints =
            traffic::is_hinted(initial.backends) && !traffic::is_hinted(current) && !final_flow.through_mesh;
        check_unrouted_clients(initial, current, &final_flow, outcome);
      }
    }
    if (outcome.ready_after < outcome.ready_min) {
      outcome.traffic.peak_load =
          outcome.ready_after == 0
              ? 0
              : std::max(outcome.traffic.peak_load, static_cast<double>(initial.ready) / outcome.ready_after);
      outcome.ready_min = outcome.ready_after;
    }
    if (outcome.ready_after == 0) outcome.traffic.lost_after = 1;
    assign_verdict(outcome, has_lost_hints, target.service->publishes_not_ready);
    if (lacks_mesh_rules_ && outcome.verdict != Verdict::kDown && outcome.ready_min < outcome.ready_before &&
        traffic::is_called_through_mesh(context_, initial.backends)) {
      outcome.verdict = Verdict::kUnknown;
      outcome.traffic.is_implied_by_workloads = false;
      outcome.reasons = {OutageReason::kMeshRulesUnlisted};
    }
    if (outcome.ready_min == 0 && !initial.owns_workloads && !is_per_replica_service(*target.service)) {
      outcome.traffic.is_implied_by_workloads = false;
      if (!initial.workloads.empty()) outcome.reasons = {OutageReason::kNoSelectedEndpoint};
    }
    return std::move(outcome);
  }

  static void assign_verdict(Outcome& outcome, bool has_lost_hints, bool publishes_not_ready) {
    if (outcome.ready_min == 0) {
      outcome.verdict = Verdict::kDown;
      outcome.reasons = {OutageReason::kNoEndpoint};
    }
    if (outcome.verdict != Verdict::kRecovers) return;
    const bool keeps_failing = outcome.traffic.lost_after > 1e-9;
    if (outcome.ready_after < outcome.ready_before || has_lost_hints || keeps_failing)
      outcome.verdict = Verdict::kDegraded;
    if (keeps_failing) {
      outcome.traffic.is_implied_by_workloads = false;
      outcome.reasons = {
          {OutageReason::kDeadEndpointsRemain, std::lrint(100 * outcome.traffic.lost_after), publishes_not_ready}};
    } else if (has_lost_hints && !outcome.traffic.hints_drop && outcome.ready_after > 0) {
      outcome.traffic.hints_drop = true;
      outcome.traffic.is_implied_by_workloads = false;
      outcome.reasons = {{OutageReason::kHintsOffAtEnd, outcome.ready_after}};
    }
  }

  traffic::RoutingContext context_;
  const traffic::ServiceTarget* first_target_;
  bool lacks_mesh_rules_;
  traffic::Clients all_clients_;
  std::uint32_t initial_slot_count_;
  ServiceInitialStates initial_states_;
  std::map<std::string_view, int> nodes_in_zone_;
  std::map<traffic::ZoneCpu, std::vector<std::uint32_t>> overloaded_;
  std::map<std::string, ServiceImpact> impact_cache_;
  std::map<std::uint32_t, std::multimap<NodeId, const Endpoint*>> endpoints_by_node_;

  // State of the current scenario.
  cluster::NodeSet failed_;
  NodeId single_failed_node_ = NodeId::kNone;
  bool is_shift_ = false;
  std::vector<std::string_view> dead_zones_;
  traffic::ZoneCpu cpu_;
  traffic::Clients clients_;
  std::vector<int> lost_endpoint_counts_;  // All zero between scenarios.
  std::map<std::uint32_t, ServiceImpact> impacts_;
};

ServiceEvaluator::ServiceEvaluator(const traffic::ServiceRegistry& registry, cluster::Cluster& cluster)
    : impl_(std::make_unique<Impl>(registry, cluster)) {}
ServiceEvaluator::ServiceEvaluator(ServiceEvaluator&&) noexcept = default;
ServiceEvaluator::~ServiceEvaluator() = default;

void ServiceEvaluator::begin_scenario(std::span<const NodeId> failed, bool is_shift) {
  impl_->begin_scenario(failed, is_shift);
}

std::vector<Outcome> ServiceEvaluator::evaluate_final_state(std::span<const Outcome> workloads) {
  return impl_->evaluate_final_state(workloads);
}

ServiceEvaluator* ServiceEvaluatorCache::get_evaluator(cluster::Cluster& cluster, int run) {
  if (registry_ == nullptr || registry_->targets().empty()) return nullptr;
  std::unique_lock lock(mutex_);
  auto& [evaluator_run, evaluator] = evaluators_[&cluster];
  lock.unlock();
  if (std::exchange(evaluator_run, run) != run || !evaluator) {
    evaluator.reset();
    evaluator = std::make_unique<ServiceEvaluator>(*registry_, cluster);
  }
  return evaluator.get();
}

}  // namespace zonal::assess
