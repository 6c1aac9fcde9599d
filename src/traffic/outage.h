// Routing of one Service's requests after some endpoints fail, before any pod is replaced.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "traffic/flow.h"
#include "traffic/kube_proxy/hints.h"

namespace zonal::traffic {

// Clears `alive` on the endpoints that `should_fail` selects. Readiness is unchanged, as before the failure is
// detected.
[[nodiscard]] Backends mark_endpoints_dead(Backends backends, const std::function<bool(const Endpoint&)>& should_fail);

// Marks the dead endpoints not ready or, for a zonal shift, removes them, as the control plane does. `cpu` covers the
// nodes that are still Ready.
[[nodiscard]] Backends withdraw_dead_endpoints(Backends backends, const ZoneCpu& cpu, bool is_shift = false);

// Returns the zones of the clients that have a route in `before` and lose it in `after`. Both flows must be computed
// for `clients`.
[[nodiscard]] std::vector<std::string> find_unrouted_zones(const Clients& clients, const TrafficFlow& before,
                                                           const TrafficFlow& after);

// Whether `after` has traffic between a pair of zones that had none in `before`.
[[nodiscard]] bool has_failed_over(const TrafficFlow& before, const TrafficFlow& after);

// Returns each zone whose endpoints' failure leaves a client without a route, although other zones have ready
// endpoints.
[[nodiscard]] std::vector<std::string> find_zones_without_failover(RoutingContext& context, const Backends& backends,
                                                                   const Clients& clients,
                                                                   const RequestOptions& request = {});

}  // namespace zonal::traffic
