#include "simulate/simulation.h"

#include "simulate/cluster_model.h"
#include "simulate/controllers/volumes.h"

namespace zonal::simulate {

Simulation::Simulation(SimulatedCluster& simulated_cluster, std::uint64_t seed, ScaleUp scale_up)
    : simulated_cluster_(simulated_cluster),
      context_(simulated_cluster, seed),
      queue_(context_, simulated_cluster.scheduler()),
      kubelet_(context_),
      controllers_(context_),
      nodes_(context_),
      autoscaler_(context_, simulated_cluster.scheduler(), nodes_, [this] {
        controllers_.sync_workloads();
        queue_.run();
      }) {
  simulated_cluster.scheduler().restart(context_.random.next());
  // This order determines the order of timers and random draws, and therefore the result for a seed.
  context_.api_server.set_watchers({&queue_, &kubelet_, &controllers_, &nodes_, &autoscaler_});
  if (scale_up == ScaleUp::kOn) autoscaler_.enable_scale_up();
}

void Simulation::resync_workload(WorkloadId workload) {
  track_workload(workload);
  controllers_.resync_workload(workload);
}

void Simulation::resync_all_workloads() {
  bind_new_claims(cluster(), get_model(), random());
  for (const WorkloadId id : cluster().workloads().get_ids()) controllers_.resync_workload(id);
  queue_.handle_node_change(NodeId::kNone);
}

void Simulation::scale_workload(WorkloadId workload, int replicas) {
  resync_workload(workload);
  context_.api_server.set_desired_replicas(workload, replicas);
}

void Simulation::run(std::optional<Time> horizon) {
  Clock& clock = context_.clock;
  clock.set_horizon(horizon);
  for (const PodId id : std::exchange(state().unprocessed_pods, {}))
    cluster()[id].terminating ? context_.api_server.remove_pod(id) : queue_.handle_pod_pending(id);
  do {
    clock.run_due_events();
    controllers_.sync_workloads();
  } while (queue_.run() || clock.has_due_event() || clock.advance_to_next_event());
}

void Simulation::commit() {
  queue_.remove_empty_groups();
  state().now = get_current_time();
  for (std::size_t i = 0; i < get_model().webhooks.size(); ++i) {
    if (get_model().webhooks[i].has_ready_backend(cluster())) state().webhook_has_served[i] = true;
  }
  simulated_cluster_.set_controller_state(std::make_shared<const ControllerState>(state()));
}

}  // namespace zonal::simulate
