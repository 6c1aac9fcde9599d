// The per-Service result of `zonal traffic`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "traffic/flow.h"
#include "traffic/kube_proxy/hints.h"

namespace zonal::traffic {

struct ServiceAnalysis {
  Backends backends;
  std::optional<HintsDisabledReason> hints_disabled;
  std::string hints_disabled_explanation;
  HintGaps gaps;
  TrafficFlow flow;
  std::optional<double> external_max_load_ratio;  // Set only under externalTrafficPolicy Local.
  std::vector<std::string> notes;

  // Set only by analyze_from_client().
  std::optional<std::map<std::string, double>> shares;  // By address; omits endpoints without requests.
  std::optional<SidecarConfig> sidecar;
  bool client_in_mesh = false;

  // Whether requests fail, requested hints are disabled, or an endpoint's load ratio exceeds `max_load`.
  [[nodiscard]] bool is_faulty(std::optional<double> max_load) const;
};

class ServiceAnalyzer {
 public:
  explicit ServiceAnalyzer(RoutingContext& context) : context_(&context), cpu_(ZoneCpu::from_ready_nodes(context)) {}

  [[nodiscard]] const ZoneCpu& cpu() const { return cpu_; }
  // Returns the backends with the hints recorded in EndpointSlices, or else the hints that the controller would write.
  [[nodiscard]] Backends resolve_backends(const ServiceTarget& target) const;

  [[nodiscard]] ServiceAnalysis analyze_service(const ServiceTarget& target, const Clients& clients,
                                                const RequestOptions& request = {});
  [[nodiscard]] ServiceAnalysis analyze_from_client(const ServiceTarget& target, PodId client,
                                                    const RequestOptions& request = {});
  [[nodiscard]] const std::string& get_explanation(const HintsDisabledReason& reason);

 private:
  void add_notes(ServiceAnalysis& analysis, const Clients& clients, const RequestOptions& request);

  RoutingContext* context_;
  ZoneCpu cpu_;
  // Cached, because an explanation may scan all nodes.
  std::map<std::pair<HintsDisabledReason::Kind, int>, std::string> explanations_;
};

[[nodiscard]] std::string get_host_address(const RoutingContext& context, const Backends& backends,
                                           const istio::UpstreamHost& host);

// Returns why Auto mode assigns no hints to `backends`, or nullopt if it has hints or does not use Auto mode.
[[nodiscard]] std::optional<HintsDisabledReason> find_hints_disabled_reason(const Backends& backends,
                                                                            const ZoneCpu& cpu);

}  // namespace zonal::traffic
