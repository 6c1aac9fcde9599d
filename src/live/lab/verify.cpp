#include "live/lab/verify.h"

#include <algorithm>

#include "assess/outage.h"
#include "base/error.h"

namespace zonal::live::lab {
namespace {

using namespace std::chrono_literals;

// The scheduler's backoff and the volume binder's poll interval do not scale with the lab's speed.
constexpr Time kTimeTolerance = 5s;
// A rare event order needs many seeds to reproduce, but most comparisons need only the first few.
constexpr int kMinRuns = 32;
constexpr int kMaxRuns = 2000;
// A drill applies simultaneous writes atomically. In a real cluster each write is a separate request, and the scheduler
// can act between two of them. If this many runs do not match the observation, later runs stagger the writes.
constexpr int kUnstaggeredRuns = 200;

int compute_count_distance(const ReadySummary& left, const ReadySummary& right) {
  return std::abs(left.ready_before - right.ready_before) + std::abs(left.ready_min - right.ready_min) +
         std::abs(left.ready_after - right.ready_after) + std::abs(left.pending - right.pending);
}

int compute_distance(const ReadySummary& left, const ReadySummary& right, Time tolerance) {
  const bool on_time = left.recovered_at && right.recovered_at
                           ? std::chrono::abs(*left.recovered_at - *right.recovered_at) <= tolerance
                           : left.recovered_at == right.recovered_at;
  return 2 * compute_count_distance(left, right) + (on_time ? 0 : 1);
}

// A workload that a drill omits loses no pod, but its pending pods may still be scheduled.
ReadySummary make_unaffected_summary(const ReadySummary& actual) {
  return {actual.ready_before, actual.ready_before, std::max(actual.ready_before, actual.ready_after), actual.pending};
}

struct Prediction {
  ReadySummary summary;
  Verdict verdict;
};

std::map<std::string, Prediction> predict_outage(simulate::SimulatedCluster& simulated_cluster,
                                                 const assess::FailureScenario& scenario,
                                                 const assess::OutageOptions& options, std::uint64_t seed) {
  std::map<std::string, Prediction> predictions;
  const simulate::SimulatedCluster::Mark initial_state = simulated_cluster.mark();
  simulated_cluster.stabilize(seed);
  for (const Outcome& each : assess::run_outage(simulated_cluster, scenario, options, seed).variants.front()) {
    predictions[simulated_cluster.cluster()[cluster::WorkloadId{each.subject}].identity->get_key()] = {each,
                                                                                                       each.verdict};
  }
  simulated_cluster.roll_back(initial_state);
  return predictions;
}

}  // namespace

std::vector<WorkloadComparison> compare_with_drill(const api::Objects& before, simulate::SimulationOptions settings,
                                                   int speed, const Outage& outage, const OutageObservation& observed) {
  settings.timers = make_scaled_timers(speed);
  settings.recover_within /= speed;
  const Time tolerance = kTimeTolerance + observed.lag + (outage.delete_after ? settings.timers.pod_gc_period : 0s) +
                         settings.timers.node_monitor_period;
  simulate::SimulatedCluster simulated_cluster(before, settings);
  const assess::FailureScenario scenario{
      simulate::make_combined_target(simulated_cluster, {}, outage.nodes),
      outage.delete_after ? simulate::FailureMode::kDeleted : simulate::FailureMode::kUnreachable};
  assess::OutageOptions options{.delete_after = outage.delete_after.value_or(0s), .scales_up = false};

  std::map<std::string, WorkloadComparison> comparisons;
  std::map<std::string, ReadySummary> first_run;
  bool all_agree = false;
  for (int run = 0; run < kMinRuns || (run < kMaxRuns && !all_agree); ++run) {
    if (run >= kUnstaggeredRuns) options.stagger = Time(1 << run % 7);
    // An event that was due at the end of the observation may or may not have been recorded.
    options.horizon = observed.duration + (run % 2 == 0 ? tolerance : -kTimeTolerance);
    const std::map<std::string, Prediction> predictions =
        predict_outage(simulated_cluster, scenario, options, settings.seed + run);
    all_agree = true;
    for (const auto& [name, actual] : observed.workloads) {
      const auto found = predictions.find(name);
      const ReadySummary predicted =
          found == predictions.end() ? make_unaffected_summary(actual) : found->second.summary;
      WorkloadComparison& best = comparisons[name];
      if (run == 0 ||
          compute_distance(predicted, actual, tolerance) < compute_distance(best.predicted, actual, tolerance)) {
        best.predicted = predicted;
        best.needs_write_race = run >= kUnstaggeredRuns;
        best.verdict = found == predictions.end() ? std::nullopt : std::optional(found->second.verdict);
      }
      best.agrees = compute_distance(best.predicted, actual, tolerance) == 0;
      best.is_deterministic =
          best.is_deterministic &&
          compute_count_distance(first_run.try_emplace(name, predicted).first->second, predicted) == 0;
      all_agree = all_agree && best.agrees;
    }
  }

  std::vector<WorkloadComparison> affected;
  for (auto& [name, comparison] : comparisons) {
    comparison.workload = name;
    comparison.observed = observed.workloads.at(name);
    if (comparison.verdict || !comparison.agrees) affected.push_back(std::move(comparison));
  }
  std::ranges::stable_partition(affected, [](const WorkloadComparison& each) { return !each.agrees; });
  return affected;
}

std::string find_busiest_zone(const api::Objects& objects) {
  std::map<std::string_view, std::string_view> zone_by_node;
  std::map<std::string_view, int> pods;
  for (const auto& node : objects.all<api::Node>()) pods.try_emplace(zone_by_node[node->meta.name] = node->get_zone());
  for (const auto& pod : objects.all<api::Pod>()) ++pods[zone_by_node[pod->node]];
  pods.erase("");
  if (pods.empty()) throw api::InputError("no node has a zone label: name the nodes to fail with --node");
  return std::string(std::ranges::max_element(pods, {}, [](const auto& entry) { return entry.second; })->first);
}

}  // namespace zonal::live::lab
