// A cluster with its scheduler and controller state, from which every simulation starts.
//
//   SimulatedCluster simulated_cluster(std::move(objects), options);
//   simulated_cluster.stabilize(seed);  // Deploys manifests, rolls out templates, schedules pending pods.
//   const SimulatedCluster::Mark before = simulated_cluster.mark();
//   ...  // Any number of Simulations.
//   simulated_cluster.roll_back(before);
//
// Not thread-safe; a copy is independent of the original.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/objects.h"
#include "cluster/cluster.h"
#include "model/failure_reason.h"
#include "simulate/simulation_options.h"

namespace zonal::schedule {
class Scheduler;
}

namespace zonal::simulate {

using cluster::Cluster;
using cluster::NodeId;
using cluster::NodeSet;
using cluster::PodId;
using cluster::PodSetId;
using cluster::WorkloadId;

struct ClusterModel;     // Immutable data derived from the input objects.
struct ControllerState;  // The controller state that persists between simulations.

class SimulatedCluster {
 public:
  // `objects` must be finished. If they contain no Nodes, a synthetic cluster is generated. Does not run any
  // controller.
  SimulatedCluster(api::Objects objects, SimulationOptions options);
  SimulatedCluster(const SimulatedCluster& other);
  SimulatedCluster& operator=(const SimulatedCluster&) = delete;
  ~SimulatedCluster();

  // Runs all controllers and the scheduler until nothing changes. A pod that is bound here has no `source`, or a
  // `source` with no node.
  void stabilize(std::uint64_t seed);

  // Like `kubectl apply`: a changed template creates a new revision, and a changed `replicas` sets the desired count.
  // The next stabilize() reconciles the workload.
  void edit_workload(WorkloadId workload, api::Workload object);
  void restart_workload(WorkloadId workload);  // Creates a new revision of the same template.

  [[nodiscard]] Cluster& cluster() { return cluster_; }
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  [[nodiscard]] schedule::Scheduler& scheduler() { return *scheduler_; }
  [[nodiscard]] const api::Objects& get_objects() const;  // Includes the synthetic objects.
  [[nodiscard]] const SimulationOptions& get_options() const;
  // Such as "3 zones (a, b and c) of 2 nodes each". Empty if the input has Nodes.
  [[nodiscard]] const std::string& get_synthetic_description() const;
  [[nodiscard]] bool is_synthetic() const;              // Whether the Nodes were generated, because the input has none.
  [[nodiscard]] const NodeSet& get_lost_nodes() const;  // Nodes that are dead, deleted or shifted away from.

  // Returns why `pod` has no node: kube-scheduler's message, or that it is gated or uses another scheduler.
  [[nodiscard]] std::string get_pending_message(PodId pod);
  // Returns why admission rejects the new pods of `workload`; empty if it does not.
  [[nodiscard]] std::optional<FailureReason> get_admission_failure(WorkloadId workload) const;

  // Resolves a `name` such as "deploy/web", "shop/web" or "Deployment/shop/web". Throws an InputError that lists the
  // candidates unless exactly one workload matches. An empty `ns` means all namespaces.
  [[nodiscard]] WorkloadId find_workload(std::string_view name, std::string_view ns) const;
  [[nodiscard]] std::vector<WorkloadId> find_matching_workloads(std::string_view name, std::string_view ns) const;
  [[nodiscard]] std::string format_no_match_error(std::string_view name, std::string_view ns) const;

  // Marks can be nested, and the same mark can be rolled back to repeatedly.
  struct Mark {
    Cluster::Mark cluster;
    std::shared_ptr<const ControllerState> state;
  };
  [[nodiscard]] Mark mark() { return {cluster_.mark(), controller_state_}; }
  void roll_back(const Mark& to);

  // For use within simulate/.
  [[nodiscard]] const ClusterModel& model() const { return *model_; }
  [[nodiscard]] const ControllerState& controller_state() const { return *controller_state_; }
  void set_controller_state(std::shared_ptr<const ControllerState> state) { controller_state_ = std::move(state); }

 private:
  std::shared_ptr<const ClusterModel> model_;
  Cluster cluster_;
  std::unique_ptr<schedule::Scheduler> scheduler_;
  std::shared_ptr<const ControllerState> controller_state_;
};

}  // namespace zonal::simulate
