#include "api/pod.h"

namespace zonal::api {

Resources compute_total_requests(const PodSpec& spec, const RequestTotalOptions& options) {
  const auto get_requests = [&options](const Container& container) {
    Resources requests = options.resized && container.resized_to ? *container.resized_to : container.requests;
    if (options.default_requests != nullptr) requests.apply_defaults(*options.default_requests);
    return requests;
  };

  Resources total;
  for (const Container& container : spec.containers) total.add(get_requests(container));

  // An init container runs concurrently with the sidecars that started before it.
  Resources sidecars;
  Resources startup_peak;
  for (const Container& container : spec.init_containers) {
    Resources running_total = get_requests(container);
    running_total.add(sidecars);
    startup_peak.merge_max(running_total);
    if (container.sidecar) sidecars = running_total;
  }
  total.add(sidecars);
  total.merge_max(startup_peak);

  if (options.pod_level) {
    for (const auto& [name, quantity] : spec.pod_requests) total[name] = quantity;
  }
  total.add(spec.overhead);
  return total;
}

}  // namespace zonal::api
