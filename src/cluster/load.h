// Builds a cluster from objects, without running any controller.
#pragma once

#include "api/objects.h"
#include "cluster/cluster.h"

namespace zonal::cluster {

// The pods of `objects` must outlive the cluster. Finished pods are omitted.
[[nodiscard]] Cluster load(const api::Objects& objects);

// Returns the latest timestamp of any pod, as an estimate of when the objects were read.
[[nodiscard]] Time latest_time(const Cluster& cluster);

}  // namespace zonal::cluster
