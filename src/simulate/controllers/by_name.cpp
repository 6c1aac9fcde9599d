// An operator that recreates each pod with the same name and volumes, and so only after the old pod is deleted.
#include <vector>

#include "base/abseil.h"
#include "simulate/controllers/workload_controller.h"

namespace zonal::simulate {
namespace {

using cluster::Pod;

class ByNameController final : public WorkloadController {
 public:
  using WorkloadController::WorkloadController;

  void handle_pod_change(WorkloadId id, const Pod& before, const Pod& after) override {
    if (!after.exists()) deleted_pods_[id].push_back(before);
  }

  void sync_workload(WorkloadId id) override {
    for (std::vector<Pod>& to_recreate = deleted_pods_[id]; !to_recreate.empty(); to_recreate.pop_back()) {
      const Pod& deleted = to_recreate.back();
      const Pod replacement{.spec_id = deleted.spec_id,
                            .labels = deleted.labels,
                            .pinned_node = deleted.pinned_node,
                            .set = deleted.set,
                            .source = deleted.source};
      if (!valid(api_server_.create_pod(replacement))) return;
    }
  }

 private:
  absl::flat_hash_map<WorkloadId, std::vector<Pod>> deleted_pods_;
};

}  // namespace

std::unique_ptr<WorkloadController> make_by_name_controller(ControllerContext& context, WorkQueue& work_queue) {
  return std::make_unique<ByNameController>(context, work_queue);
}

}  // namespace zonal::simulate
