// The NodePorts plugin.
#include "schedule/plugins/plugins.h"

namespace zonal::schedule {

void add_host_resource_rules(CycleState& cycle, FilterReason reason) {
  const std::vector<cluster::HostResourceUse>& requested = cycle.get_pod_spec().resource_uses;
  for (std::size_t i = 0; i < requested.size(); ++i) {
    if (requested[i].is_disk != (reason == FilterReason::kDiskConflict)) continue;
    for (const cluster::HostResourceUse& existing : cycle.cluster[requested[i].resource].resource_uses) {
      if (requested[i].conflicts_with(existing)) cycle.add_rule(reason, DomainCountExceeded{existing.counter}, i);
    }
  }
}

void filter_ports(CycleState& cycle) {
  if (cycle.is_filter_enabled(api::Plugin::kNodePorts)) add_host_resource_rules(cycle, FilterReason::kPorts);
}

}  // namespace zonal::schedule
