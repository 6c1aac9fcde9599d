// Adds the synthetic cluster that a drill would generate to input that has no Nodes.
#pragma once

#include <string>

#include "live/lab/manifests.h"
#include "simulate/simulation_options.h"

namespace zonal::live::lab {

// Returns a description of the added cluster, or "" if `manifests` already has Nodes.
std::string add_synthetic_cluster(Manifests& manifests, const simulate::SyntheticClusterSpec& spec);

}  // namespace zonal::live::lab
