// Generates a cluster for manifests that have no Nodes, with enough capacity that only their zone rules limit
// scheduling.
#pragma once

#include <string>

#include "api/objects.h"
#include "simulate/simulation_options.h"

namespace zonal::simulate {

// Adds Nodes and any missing StorageClasses and claims to `objects`, which must be finished and have no Nodes. Unbinds
// the pods. Returns a description, such as "3 zones (a, b and c) of 2 nodes each".
std::string generate_synthetic_cluster(api::Objects& objects, const SyntheticClusterSpec& cluster_spec);

// The allocatable resources of a node whose size is not specified.
[[nodiscard]] api::Resources get_default_node_size();

}  // namespace zonal::simulate
