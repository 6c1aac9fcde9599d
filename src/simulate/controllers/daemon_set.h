// The nodes on which a DaemonSet runs.
#pragma once

#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

// Returns the nodes that the template of `daemon_set` selects and tolerates. May include nodes that are not present.
[[nodiscard]] NodeSet find_daemon_nodes(Cluster& cluster, WorkloadId daemon_set);

}  // namespace zonal::simulate
