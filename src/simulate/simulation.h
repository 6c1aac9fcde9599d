// A discrete-event simulation on a virtual clock: an action is applied to a stabilized cluster, and the control plane
// reacts.
//
//   Simulation simulation(simulated_cluster, seed);
//   simulation.nodes().fail_nodes(zone, FailureMode::kUnreachable);
//   simulation.run();
//   ...  // Read simulation.recorder(); then commit() the result, or roll the cluster back.
//
// The cost is proportional to the affected objects. The clock jumps from one event to the next, and at each timestamp
// the controllers and the scheduler run until they are idle. This class only connects the components and exposes them
// to the code that drives a scenario; each component sees only a ControllerContext.
#pragma once

#include <cstdint>
#include <optional>

#include "base/random.h"
#include "simulate/autoscalers/node_autoscaler.h"
#include "simulate/control_plane/controller_context.h"
#include "simulate/control_plane/kubelet.h"
#include "simulate/controllers/controller_state.h"
#include "simulate/controllers/node_lifecycle.h"
#include "simulate/controllers/scheduling_queue.h"
#include "simulate/controllers/workload_controllers.h"
#include "simulate/timeline_recorder.h"

namespace zonal::simulate {

enum class ScaleUp : std::uint8_t { kOff, kOn };

class Simulation {
 public:
  Simulation(SimulatedCluster& simulated_cluster, std::uint64_t seed, ScaleUp scale_up = ScaleUp::kOff);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  // Actions. Each takes effect immediately; the controllers react in run().
  NodeLifecycle& nodes() { return nodes_; }
  void resync_workload(WorkloadId workload);  // Call after SimulatedCluster::edit_workload() or restart_workload().
  void resync_all_workloads();
  void scale_workload(WorkloadId workload, int replicas);
  // Creates a pending pod with its claims. Returns kNone if admission rejects it or `workload` has no template.
  PodId add_replica(WorkloadId workload) { return controllers_.add_replica(workload); }
  // Binds `pod` to `node`, which must be feasible, and its claims to volumes.
  void bind_pod_and_volumes(PodId pod, NodeId node) { queue_.bind_pod_and_volumes(pod, node); }
  // Deletes `pod` gracefully, without checking PodDisruptionBudgets.
  void evict_pod(PodId pod) { context_.api_server.evict_pod(pod); }
  // Spreads a controller's simultaneous writes randomly over `window`. By default they share one timestamp.
  void set_write_stagger(Time window) { context_.api_server.set_write_stagger(window); }

  // Runs until no events remain or the state only repeats, or until `horizon` after the start.
  void run(std::optional<Time> horizon = std::nullopt);
  // Stores the controller state in the SimulatedCluster. Only read access is allowed afterwards.
  void commit();

  // Records a timeline for `workload` even if its ready count never changes.
  void track_workload(WorkloadId workload) { context_.api_server.track_workload(workload); }
  [[nodiscard]] const TimelineRecorder& recorder() const { return context_.api_server.recorder(); }
  [[nodiscard]] Time get_current_time() const { return context_.clock.get_current_time(); }
  [[nodiscard]] Time get_elapsed_time() const { return context_.clock.get_elapsed_time(); }
  [[nodiscard]] bool has_reached_horizon() const { return context_.clock.has_events(); }

  [[nodiscard]] SimulatedCluster& simulated_cluster() { return simulated_cluster_; }
  [[nodiscard]] Cluster& cluster() { return simulated_cluster_.cluster(); }
  [[nodiscard]] const ClusterModel& get_model() const { return simulated_cluster_.model(); }
  [[nodiscard]] ControllerState& state() { return context_.api_server.state(); }
  [[nodiscard]] Random& random() { return context_.random; }
  [[nodiscard]] WorkloadControllers& controllers() { return controllers_; }
  [[nodiscard]] const SchedulingQueue& queue() const { return queue_; }
  [[nodiscard]] const NodeAutoscaler& autoscaler() const { return autoscaler_; }

 private:
  SimulatedCluster& simulated_cluster_;
  ControllerContext context_;
  SchedulingQueue queue_;
  Kubelet kubelet_;
  WorkloadControllers controllers_;
  NodeLifecycle nodes_;
  NodeAutoscaler autoscaler_;
};

}  // namespace zonal::simulate
