// Everything that a controller can observe or change. A unit test constructs a context and only the controller under
// test:
//
//   ControllerContext context(simulated_cluster, seed);
//   NodeLifecycle lifecycle(context);
//   context.api_server.set_watchers({&lifecycle});
#pragma once

#include <chrono>
#include <cstdint>

#include "base/random.h"
#include "simulate/control_plane/api_server.h"
#include "simulate/control_plane/clock.h"

namespace zonal::simulate {

// Long enough that earlier events no longer affect minReadySeconds or the scale-down order.
inline constexpr Time kIntervalBetweenSimulations = std::chrono::minutes(10);

struct ControllerContext {
  ControllerContext(SimulatedCluster& simulated_cluster, std::uint64_t seed)
      : clock(simulated_cluster.controller_state().now + kIntervalBetweenSimulations),
        random(seed),
        api_server(simulated_cluster, clock, random),
        timers(simulated_cluster.get_options().timers) {}

  // Whether the control plane is available, which is always assumed. The workload controllers and the scheduler process
  // their queues only while it is.
  [[nodiscard]] bool can_act() const { return true; }

  Clock clock;
  Random random;
  ApiServer api_server;
  const Timers& timers;
};

}  // namespace zonal::simulate
