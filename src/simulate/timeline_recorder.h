// Records the ready pod count of each affected workload during one simulation.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/abseil.h"
#include "model/timeline.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

struct TimelineSample {
  Time at{};
  int ready_min = 0;  // The minimum during timestamp `at`.
  int ready = 0;      // The count at the end of timestamp `at`.
};

// `ready_after` and `pending` are not recorded, because the cluster holds them.
struct ReadyTimeline : ReadySummary {
  WorkloadId workload = WorkloadId::kNone;
  bool has_lost_pod = false;
  absl::InlinedVector<TimelineSample, 3> samples;
};

class TimelineRecorder {
 public:
  explicit TimelineRecorder(const Cluster& cluster) : cluster_(cluster) {}

  // Call before the change is applied to the cluster.
  void record_change(WorkloadId workload, int ready_delta, Time at);

  // In the order of first change.
  [[nodiscard]] const std::vector<ReadyTimeline>& timelines() const { return timelines_; }
  [[nodiscard]] const ReadyTimeline* find(WorkloadId workload) const;
  // Sums `desired`, `ready_before` and `ready_min` over `workloads`.
  [[nodiscard]] ReadySummary summarize_group(std::span<const WorkloadId> workloads) const;

 private:
  const Cluster& cluster_;
  std::vector<ReadyTimeline> timelines_;
  absl::flat_hash_map<WorkloadId, std::uint32_t> timeline_indexes_;
};

}  // namespace zonal::simulate
