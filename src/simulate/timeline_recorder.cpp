#include "simulate/timeline_recorder.h"

namespace zonal::simulate {

void TimelineRecorder::record_change(WorkloadId workload, int ready_delta, Time at) {
  const auto [entry, is_new] = timeline_indexes_.try_emplace(workload, timelines_.size());
  if (is_new) {
    const int ready = cluster_.get_replica_counts(workload).serving;
    timelines_.push_back(
        {{.ready_before = ready, .ready_min = ready, .desired = cluster_[workload].desired}, workload});
  }
  if (ready_delta == 0) return;
  ReadyTimeline& timeline = timelines_[entry->second];
  const int previous = timeline.samples.empty() ? timeline.ready_before : timeline.samples.back().ready;
  const int ready = previous + ready_delta;
  if (timeline.samples.empty() || timeline.samples.back().at != at)
    timeline.samples.push_back({at, previous, previous});
  TimelineSample& sample = timeline.samples.back();
  sample = {at, std::min(sample.ready_min, ready), ready};

  timeline.has_lost_pod = timeline.has_lost_pod || ready_delta < 0;
  if (ready < timeline.ready_min) {
    timeline.ready_min = ready;
    timeline.worst_at = at;
  }
  if (ready < timeline.ready_before) {
    timeline.recovered_at.reset();
  } else if (!timeline.recovered_at) {
    timeline.recovered_at = at;
  }
}

const ReadyTimeline* TimelineRecorder::find(WorkloadId workload) const {
  const auto found = timeline_indexes_.find(workload);
  return found == timeline_indexes_.end() ? nullptr : &timelines_[found->second];
}

ReadySummary TimelineRecorder::summarize_group(std::span<const WorkloadId> workloads) const {
  ReadySummary summary;
  // Within a timestamp all decreases sort before any increase, which is the worst-case order.
  absl::InlinedVector<std::pair<Time, int>, 8> changes;
  for (const WorkloadId id : workloads) {
    const ReadyTimeline* timeline = find(id);
    summary.desired += timeline != nullptr ? timeline->desired : cluster_[id].desired;
    summary.ready_before += timeline != nullptr ? timeline->ready_before : cluster_.get_replica_counts(id).serving;
    if (timeline == nullptr) continue;
    int previous = timeline->ready_before;
    for (const TimelineSample& sample : timeline->samples) {
      changes.emplace_back(sample.at, sample.ready_min - std::exchange(previous, sample.ready));
      changes.emplace_back(sample.at, sample.ready - sample.ready_min);
    }
  }
  std::ranges::sort(changes);
  int ready = summary.ready_min = summary.ready_before;
  for (const auto& [at, ready_delta] : changes) summary.ready_min = std::min(summary.ready_min, ready += ready_delta);
  return summary;
}

}  // namespace zonal::simulate
