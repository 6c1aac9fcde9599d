// A self-check that compares zonal's message for each Pending pod with the message that the cluster's scheduler
// recorded.
//
// The wording differs between Kubernetes versions, so messages are compared by the number of nodes that each filter
// rejects.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "advise/checks/check_internal.h"
#include "base/abseil.h"
#include "model/reasons/check.h"

namespace zonal::advise {
namespace {

using cluster::PodId;

constexpr std::string_view kMessageHeader = " nodes are available: ";

// Maps a phrase from any version's reason text to its filter. The first match applies.
constexpr std::pair<std::string_view, std::string_view> kFilterPhrases[] = {
    {"pod affinity/anti-affinity", ""},  // Old versions emit this in addition to the specific reason.
    {"taint", "taints"},
    {"were unschedulable", "cordons"},
    {"volume node affinity", "volume affinity"},
    {"PersistentVolume's node affinity", "volume affinity"},
    {"node affinity", "node selection"},
    {"node selector", "node selection"},
    {"free ports", "ports"},
    {"Too many pods", "pods"},
    {"topology spread", "spread"},
    {"anti-affinity", "anti-affinity"},
    {"pod affinity", "affinity"},
    {"max volume count", "volume count"},
    {"available persistent volumes", "volume binding"},
    {"free storage", "storage"},
    {"volume zone", "volume zone"},
    {"available disk", "disk"},
    {"ReadWriteOncePod", "claim in use"},
};

// Returns `message` without its trailing preemption details.
std::string_view strip_preemption_details(std::string_view message) {
  message = message.substr(0, std::min(message.find(" preemption:"), message.find(" no new claims")));
  return message.substr(0, message.find_last_not_of(".,") + 1);
}

// Returns the rejected node count of each filter, or nullopt if `message` has an unrecognized reason.
std::optional<std::map<std::string_view, int>> parse_rejection_counts(std::string_view message) {
  std::map<std::string_view, int> counts;
  message = strip_preemption_details(message);
  if (!message.contains(kMessageHeader)) return std::nullopt;
  message.remove_prefix(message.find(kMessageHeader) + kMessageHeader.size());
  while (!message.empty()) {
    std::string_view item = message.substr(0, message.find(", "));
    message.remove_prefix(std::min(message.size(), item.size() + 2));
    if (item.starts_with("that the pod")) continue;  // The continuation of an old-style taint reason.
    int nodes = 0;
    const auto [end, error] = std::from_chars(item.begin(), item.end(), nodes);
    if (error != std::errc{}) return std::nullopt;
    item = {end, item.end()};
    const auto* phrase =
        std::ranges::find_if(kFilterPhrases, [&](const auto& each) { return item.contains(each.first); });
    const bool is_resource = item.starts_with(" Insufficient ");
    if (!is_resource && phrase == std::end(kFilterPhrases)) return std::nullopt;
    if (const std::string_view filter = is_resource ? item : phrase->second; !filter.empty()) {
      counts[filter] += std::min(nodes, 1'000'000);
    }
  }
  return counts;
}

}  // namespace

int check_messages(simulate::SimulatedCluster& simulated, FindingCollector& findings) {
  const cluster::Cluster& cluster = simulated.cluster();
  schedule::Scheduler& scheduler = simulated.scheduler();
  // A message with a different node count describes a different cluster state.
  const std::string expected_prefix = fmt::format("0/{}{}", cluster.nodes().count(), kMessageHeader);
  absl::flat_hash_map<schedule::Likeness, std::string> messages;  // The message is empty if the pod fits.
  int compared = 0;
  for (const cluster::WorkloadId id : find_checkable_workloads(simulated, findings)) {
    if (cluster.get_replica_counts(id).pending == 0) continue;
    bool is_reported = false;
    for (const PodId each : cluster.get_workload_pods(id)) {
      const cluster::Pod& pod = cluster[each];
      if (pod.is_bound() || pod.terminating || valid(pod.nominated) ||
          !pod.source->unschedulable_message.starts_with(expected_prefix))
        continue;
      ++compared;
      if (is_reported) continue;
      const auto [entry, is_new] = messages.try_emplace(schedule::likeness_of(cluster, each));
      if (is_new && scheduler.feasible(each).empty()) entry->second = scheduler.message(each);
      const std::string& simulated_message = entry->second;
      const std::string& recorded_message = pod.source->unschedulable_message;
      if (!simulated_message.empty()) {
        // Versions report different reasons for the nodes that a pinned pod does not select.
        const auto simulated_counts = parse_rejection_counts(simulated_message);
        const auto recorded_counts = parse_rejection_counts(recorded_message);
        if (valid(pod.pinned_node) || !simulated_counts || !recorded_counts || simulated_counts == recorded_counts)
          continue;
      }
      is_reported = true;
      const std::string excerpt = fmt::format("{:.400}", strip_preemption_details(recorded_message));
      if (simulated_message.empty()) {
        findings.add("message-differs", Severity::kWarning, *cluster[id].identity,
                     {CheckReason::kPendingPodFits, cluster.name(each), excerpt, scheduler.feasible(each).count()});
      } else {
        findings.add(
            "message-differs", Severity::kNote, *cluster[id].identity,
            {CheckReason::kMessageDiffers, cluster.name(each), excerpt, strip_preemption_details(simulated_message)});
      }
    }
  }
  return compared;
}

}  // namespace zonal::advise
