// zonal traffic
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "advise/routing/traffic_fix.h"
#include "app/request.h"
#include "model/failure_reason.h"
#include "traffic/service_analysis.h"

namespace zonal::app {

struct TrafficRequest : Request {
  std::string service;                         // If empty, all Services.
  std::string client;                          // The only client, if not empty.
  std::optional<std::string> client_selector;  // Selects the clients, within `client_namespace`.
  std::string client_namespace;
  std::string rates_path;
  traffic::RequestOptions request;
  traffic::RegistryOptions registry;
  std::optional<double> max_load;
  double price_per_gb = 0.02;
};

struct TrafficResponse {
  struct Service {
    traffic::ServiceAnalysis analysis;
    std::optional<advise::TrafficFix> fix;
    bool is_finding = false;
  };
  const traffic::RoutingContext* context = nullptr;
  std::vector<Service> services;
  FailureReasons assumptions;
  double price_per_gb = 0;

  // The cost of 30 days of the cross-zone bytes of `flow`.
  [[nodiscard]] double compute_monthly_cost(const traffic::TrafficFlow& flow) const {
    return flow.cross_zone_bytes_per_second * 30 * 86'400 / 1e9 * price_per_gb;
  }
};

// The response refers to the loaded cluster, so it is valid only during the call to `consume`.
void execute_traffic(TrafficRequest request, const std::function<void(const TrafficResponse&)>& consume);

}  // namespace zonal::app
