// All metrics. Those without the zonal_ prefix have the same meaning and buckets as kube-scheduler's.
#pragma once

#include "live/scheduler/metrics/metrics_server.h"

namespace zonal::live::scheduler::metrics {

using enum Metric::Type;

inline constexpr Metric kAttempts{kCounter, "scheduler_schedule_attempts_total", "Attempts to schedule a pod."};
inline constexpr Metric kPending{kGauge, "scheduler_pending_pods", "Pending pods, by queue."};
inline constexpr Metric kCacheSize{kGauge, "scheduler_cache_size", "Nodes, pods and assumed pods in the cache."};
inline constexpr Metric kAlgorithmSeconds{kHistogram, "scheduler_scheduling_algorithm_duration_seconds",
                                          "Time to choose a node.", 0.001, 15};
inline constexpr Metric kAttemptSeconds{kHistogram, "scheduler_scheduling_attempt_duration_seconds",
                                        "Time to choose a node and bind to it.", 0.001, 15};
inline constexpr Metric kPodSeconds{kHistogram, "scheduler_pod_scheduling_sli_duration_seconds",
                                    "Time from entering the queue to being bound.", 0.01, 20};
inline constexpr Metric kPodAttempts{kHistogram, "scheduler_pod_scheduling_attempts",
                                     "Attempts that a bound pod needed.", 1, 5};
inline constexpr Metric kPreemptions{kCounter, "scheduler_preemption_attempts_total", "Searches for victims."};
inline constexpr Metric kVictims{kHistogram, "scheduler_preemption_victims", "Victims of one preemption.", 1, 7};
inline constexpr Metric kLeader{kGauge, "leader_election_master_status", "1 while this replica holds the Lease."};

inline constexpr Metric kLists{kCounter, "zonal_lists_total", "Whole lists read from the API server."};
inline constexpr Metric kRebuilds{kCounter, "zonal_cache_rebuilds_total", "Times that the cache was compacted."};
inline constexpr Metric kEvents{kCounter, "zonal_events_total", "Events, by delivery result."};
inline constexpr Metric kShadowDecisions{kCounter, "zonal_shadow_decisions_total",
                                         "Another scheduler's decisions, by verification result."};

}  // namespace zonal::live::scheduler::metrics
