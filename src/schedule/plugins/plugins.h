// kube-scheduler's default plugins, one per file. A plugin has up to three functions:
//
// - compile_* precomputes what depends only on the pod or the profile, once for all replicas
// - filter_* adds the filter rules for the current cluster state
// - score_* adds its score times `weight`, and returns false if kube-scheduler would skip the plugin
#pragma once

#include <vector>

#include "schedule/cycle_state.h"
#include "schedule/scoring/score_accumulator.h"

namespace zonal::schedule {

void filter_taints(CycleState& cycle);  // Also handles cordons.
bool score_taints(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator);

void compile_profile_node_affinity(cluster::Nodes& nodes, CompiledProfile& compiled_profile);
void compile_node_affinity(cluster::Nodes& nodes, const api::PodSpec& spec, const CompiledProfile& compiled_profile,
                           CompiledPod& compiled_pod);
void prefilter_node_affinity(CycleState& cycle);
void filter_node_affinity(CycleState& cycle);
bool score_node_affinity(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator);

void filter_ports(CycleState& cycle);
// For host ports or inline disks, depending on `reason`.
void add_host_resource_rules(CycleState& cycle, FilterReason reason);

// NodeResourcesFit and NodeResourcesBalancedAllocation, which read the same columns.
void compile_profile_resources(cluster::CapacityTable& capacity, CompiledProfile& compiled_profile);
void compile_resources(const cluster::CapacityTable& capacity, const cluster::CompiledPodSpec& compiled_spec,
                       const CompiledProfile& compiled_profile, CompiledPod& compiled_pod);
void filter_resources(CycleState& cycle);
void score_resources(CycleState& cycle, std::int32_t fit_weight, std::int32_t balance_weight,
                     ScoreAccumulator& accumulator);

// VolumeRestrictions, NodeVolumeLimits, VolumeBinding and VolumeZone.
void filter_volumes(CycleState& cycle);

void compile_spread(cluster::Cluster& cluster, PodId pod, const CompiledProfile& compiled_profile,
                    CompiledPod& compiled_pod);
void filter_spread(CycleState& cycle);
bool score_spread(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator);

void compile_pod_affinity(cluster::Cluster& cluster, PodId pod, const CompiledProfile& compiled_profile,
                          CompiledPod& compiled_pod);
void filter_pod_affinity(CycleState& cycle);
bool score_pod_affinity(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator);

void compile_images(cluster::Nodes& nodes, const api::PodSpec& spec, CompiledPod& compiled_pod);
bool score_images(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator);

}  // namespace zonal::schedule
