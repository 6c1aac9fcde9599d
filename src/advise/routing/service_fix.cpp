#include "advise/routing/service_fix.h"

#include "advise/fix/edit/edit_policy.h"
#include "advise/routing/traffic_fix.h"
#include "model/reasons/fix.h"
#include "simulate/scenario_step.h"
#include "traffic/outage.h"

namespace zonal::advise {
namespace {

ServiceFix::RoutingMetrics to_routing_metrics(const RoutingCandidate& routing) {
  return {routing.summary, routing.cross_zone, routing.peak_load, routing.fails_over};
}

}  // namespace

std::vector<ServiceFix> fix_services(simulate::SimulatedCluster& simulated, const std::string& ns,
                                     std::optional<double> max_load) {
  prepare_cluster(simulated, {}, simulated.get_options().seed, /*scales_up=*/true);
  const traffic::ServiceRegistry registry(simulated.get_objects());
  traffic::RoutingContext context(registry, simulated.cluster());
  const traffic::ServiceAnalyzer analyzer(context);
  const traffic::Clients clients = traffic::Clients::make_assumed(context);
  std::vector<ServiceFix> fixes;
  for (const traffic::ServiceTarget& target : registry.targets()) {
    if (!ns.empty() && target.service->meta.ns != ns) continue;
    const traffic::Backends backends = analyzer.resolve_backends(target);
    if (backends.count_ready() == 0 || target.resolution == traffic::istio::Resolution::kNone) continue;
    if (!max_load &&
        (target.service->internal_local || find_zones_without_failover(context, backends, clients).empty()))
      continue;
    TrafficFix found = fix_traffic(context, analyzer, target, clients, max_load.value_or(kDefaultMaxLoad));
    if (!found.best && found.current.is_acceptable) continue;
    ServiceFix& fix = fixes.emplace_back(
        ServiceFix{.key = target.key, .current = to_routing_metrics(found.current), .obstacle = found.obstacle});
    if (!found.best) continue;
    if (const auto platform = find_managing_platform(target.service->meta)) {
      fix.obstacle = {FailureReason(FixReason::kManagedByPlatform, *platform)};
      continue;
    }
    fix.best = to_routing_metrics(*found.best);
    fix.patch = std::move(found.best->patch);
    fix.caveat = std::move(found.best->caveat);
  }
  return fixes;
}

}  // namespace zonal::advise
