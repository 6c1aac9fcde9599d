// A ControllerContext for the tests of single components. No component runs unless the test adds it as a watcher.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/testing/fixture_test.h"
#include "simulate/control_plane/controller_context.h"
#include "simulate/control_plane/watcher.h"
#include "simulate/testing/duration_printer_test.h"

namespace zonal::simulate {

inline constexpr WorkloadId kFirstWorkload{0};

struct ContextFixture {
  explicit ContextFixture(std::string_view yaml, SimulationOptions options = {})
      : simulated_cluster(fixture::read_objects(yaml), std::move(options)) {}

  // Runs all events. At each timestamp, calls `process_queue` until it returns false.
  void run(const std::function<bool()>& process_queue = [] { return false; }) {
    do {
      context.clock.run_due_events();
    } while (process_queue() || context.clock.advance_to_next_event());
  }

  [[nodiscard]] PodId find_pod(std::string_view name) const { return fixture::find_pod(cluster, name); }

  SimulatedCluster simulated_cluster;
  Cluster& cluster = simulated_cluster.cluster();
  ControllerContext context{simulated_cluster, /*seed=*/1};
  ApiServer& api_server = context.api_server;
};

// Records the elapsed time of the latest notification of each type.
struct RecordingWatcher final : Watcher {
  explicit RecordingWatcher(const Clock& source) : clock(source) {}

  void handle_pod_terminating(PodId /*pod*/) override { terminating_at = clock.get_elapsed_time(); }
  void handle_pod_deleted(PodId /*pod*/, const cluster::Pod& /*before*/) override {
    deleted_at = clock.get_elapsed_time();
  }
  void handle_admission_retry(WorkloadId /*workload*/) override { retried_at = clock.get_elapsed_time(); }

  const Clock& clock;
  std::optional<Time> terminating_at;
  std::optional<Time> deleted_at;
  std::optional<Time> retried_at;
};

}  // namespace zonal::simulate
