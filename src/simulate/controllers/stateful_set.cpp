// The StatefulSet controller. A pod is recreated only when its name is free.
#include <fmt/core.h>

#include "base/abseil.h"
#include "simulate/admission/admission.h"
#include "simulate/controllers/workload_controller.h"

namespace zonal::simulate {
namespace {

using cluster::Pod;

struct StatefulSetState {
  std::vector<PodId> pods;
  std::vector<PodId> condemned;  // Pods outside the desired ordinal range, in ascending order.
  std::size_t valid_below = 0;   // Pods below this index exist; under OrderedReady they are also available.
  std::size_t updated_from = 0;  // Pods from this index on have the current template and are available.
};

class StatefulSetController final : public WorkloadController {
 public:
  using WorkloadController::WorkloadController;

  void sync_workload(WorkloadId id) override;
  void handle_workload_change(WorkloadId id) override { stateful_sets_.erase(id); }
  void handle_pod_change(WorkloadId id, const Pod& before, const Pod& after) override;
  PodId add_replica(WorkloadId id) override;  // Uses the lowest unused ordinal.

 private:
  StatefulSetState& get_state(WorkloadId id);
  PodId create_ordinal_pod(WorkloadId id, int ordinal);

  absl::flat_hash_map<WorkloadId, StatefulSetState> stateful_sets_;
};

StatefulSetState& StatefulSetController::get_state(WorkloadId id) {
  const auto [entry, is_new] = stateful_sets_.try_emplace(id);
  StatefulSetState& state = entry->second;
  if (!is_new) return state;
  state.pods.assign(cluster_[id].desired, PodId::kNone);
  state.updated_from = state.pods.size();
  for (const PodSetId set : cluster_[id].sets) {
    for (const PodId pod : cluster_.get_pod_set_members(set)) {
      const auto pod_index = static_cast<std::size_t>(cluster_[pod].ordinal - cluster_[id].object->first_ordinal);
      (pod_index < state.pods.size() ? state.pods[pod_index] : state.condemned.emplace_back()) = pod;
    }
  }
  std::ranges::sort(state.condemned, {}, [this](PodId pod) { return std::pair(cluster_[pod].ordinal, pod); });
  return state;
}

void StatefulSetController::handle_pod_change(WorkloadId id, const Pod& before, const Pod& after) {
  const auto found = stateful_sets_.find(id);
  const auto pod_index = static_cast<std::size_t>(before.ordinal - cluster_[id].object->first_ordinal);
  if (found == stateful_sets_.end() || pod_index >= found->second.pods.size()) return;
  StatefulSetState& state = found->second;
  if (!after.exists()) state.pods[pod_index] = PodId::kNone;
  if (!after.exists() || cluster_[id].object->ordered) state.valid_below = std::min(state.valid_below, pod_index);
  state.updated_from = std::max(state.updated_from, pod_index + 1);
}

PodId StatefulSetController::create_ordinal_pod(WorkloadId id, int ordinal) {
  const cluster::Workload& workload = cluster_[id];
  const bool is_below_partition = ordinal - workload.object->first_ordinal < workload.object->strategy.partition;
  Pod pod = api_server_.make_pod(is_below_partition ? workload.sets.front() : workload.get_current_set());
  pod.ordinal = ordinal;
  api::Labels labels = *cluster_.labels()[pod.labels].labels;
  labels.set(kPodNameLabel, fmt::format("{}-{}", workload.identity->name, ordinal));
  labels.set(kPodIndexLabel, std::to_string(ordinal));
  pod.labels = cluster_.labels().intern(cluster_[pod.spec_id].ns, api::share_labels(std::move(labels)));
  return api_server_.create_pod(pod);
}

PodId StatefulSetController::add_replica(WorkloadId id) {
  StatefulSetState& state = get_state(id);
  const int first = cluster_[id].object->first_ordinal;
  const auto free_slot = std::ranges::find(state.pods, PodId::kNone);
  int ordinal = first + static_cast<int>(free_slot - state.pods.begin());
  if (free_slot != state.pods.end()) return *free_slot = create_ordinal_pod(id, ordinal);
  if (!state.condemned.empty()) ordinal = std::max(ordinal, cluster_[state.condemned.back()].ordinal + 1);
  const PodId pod = create_ordinal_pod(id, ordinal);
  if (valid(pod)) state.condemned.push_back(pod);
  return pod;
}

void StatefulSetController::sync_workload(WorkloadId id) {
  const cluster::Workload& workload = cluster_[id];
  const api::Workload& object = *workload.object;
  StatefulSetState& state = get_state(id);
  std::vector<PodId>& pods = state.pods;

  for (std::size_t& next = state.valid_below; next < pods.size(); ++next) {
    if (!valid(pods[next])) pods[next] = create_ordinal_pod(id, object.first_ordinal + static_cast<int>(next));
    if (!valid(pods[next]) || (object.ordered && !is_available(pods[next]))) return;
  }
  for (std::vector<PodId>& condemned = state.condemned; !condemned.empty(); condemned.pop_back()) {
    api_server_.evict_pod(condemned.back());
    if (object.ordered && cluster_[condemned.back()].exists()) return;
  }

  if (object.strategy.type == api::UpdateStrategy::Type::kOnDelete || !cluster_.is_rolling(id)) return;
  for (std::size_t& from = state.updated_from; std::cmp_greater(from, std::max(0, object.strategy.partition)); --from) {
    const PodId pod = pods[from - 1];
    if (cluster_[pod].set != workload.get_current_set()) return api_server_.evict_pod(pod);
    if (!is_available(pod)) return;
  }
}

}  // namespace

std::unique_ptr<WorkloadController> make_stateful_set_controller(ControllerContext& context, WorkQueue& work_queue) {
  return std::make_unique<StatefulSetController>(context, work_queue);
}

}  // namespace zonal::simulate
