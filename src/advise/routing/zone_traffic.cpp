#include "advise/routing/zone_traffic.h"

#include <algorithm>

#include "traffic/service_analysis.h"

namespace zonal::advise {
namespace {

std::vector<ZoneTraffic> collect_zone_traffic(simulate::SimulatedCluster& simulated, std::string_view ns) {
  const traffic::ServiceRegistry registry(simulated.get_objects());
  traffic::RoutingContext context(registry, simulated.cluster());
  const traffic::ServiceAnalyzer analyzer(context);
  const traffic::Clients clients = traffic::Clients::make_assumed(context);
  std::vector<ZoneTraffic> all;
  for (const traffic::ServiceTarget& target : registry.targets()) {
    if (!ns.empty() && target.service->meta.ns != ns) continue;
    const traffic::Backends backends = analyzer.resolve_backends(target);
    if (backends.count_ready() == 0) continue;
    const traffic::TrafficFlow flow = route_requests(context, backends, clients);
    ZoneTraffic& each = all.emplace_back(ZoneTraffic{.service = target.key, .rules = flow.rules});
    for (std::size_t from = 0; from < flow.zones.size(); ++from) {
      for (std::size_t to = 0; to < flow.zones.size(); ++to) {
        if (flow.get_zone_share(from, to) == 0) continue;
        each.shares.push_back(
            {std::string(flow.zones[from]), std::string(flow.zones[to]), flow.get_zone_share(from, to)});
      }
    }
    for (const traffic::Endpoint& endpoint : backends.endpoints) {
      const auto workload =
          valid(endpoint.pod) ? simulated.cluster().get_workload_id(endpoint.pod) : cluster::WorkloadId::kNone;
      if (valid(workload) && std::ranges::count(each.workloads, workload) == 0) each.workloads.push_back(workload);
    }
  }
  return all;
}

}  // namespace

std::vector<ZoneTraffic> compute_zone_traffic(simulate::SimulatedCluster& simulated, simulate::RunOptions run_options,
                                              std::string_view ns) {
  std::vector<ZoneTraffic> all;
  run_options.runs = 1;
  execute_run_tasks(simulated, run_options, 1,
                    [&](const simulate::RunTask& task) { all = collect_zone_traffic(task.simulated_cluster, ns); });
  return all;
}

}  // namespace zonal::advise
