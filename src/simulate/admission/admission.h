// API server admission of a controller's new pod: the mutations that it applies, and the reasons for which it rejects
// the pod.
#pragma once

#include <optional>
#include <string>

#include "model/failure_reason.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

inline constexpr std::string_view kPodNameLabel = "statefulset.kubernetes.io/pod-name";
inline constexpr std::string_view kPodIndexLabel = "apps.kubernetes.io/pod-index";

// Sets the compiled spec and the labels of new pods in `set`.
void admit_template(const ClusterModel& model, Cluster& cluster, PodSetId set);

// Whether Istio would inject its proxy into the pods of `set`. False if the workload has a live pod, which already
// shows the injection.
[[nodiscard]] bool should_inject_sidecar(const ClusterModel& model, const Cluster& cluster, PodSetId set);

// Returns the reason for which LimitPodHardAntiAffinityTopology, if enabled, rejects `spec`; empty if `spec` is
// accepted.
[[nodiscard]] std::optional<FailureReason> check_anti_affinity_limit(const api::PodSpec& spec);

// Returns the reason for which `pod` would be rejected in the current state; empty if it is admitted.
[[nodiscard]] std::optional<FailureReason> check_admission(const ClusterModel& model, const ControllerState& state,
                                                           const Cluster& cluster, const cluster::Pod& pod);

}  // namespace zonal::simulate
