// Parses the `status` value of the ConfigMap cluster-autoscaler-status.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace zonal::input {

struct AutoscalerGroupStatus {
  std::string name;  // The last segment of `id`.
  int max_size = 0;
  std::string id;  // As the autoscaler reports it: a name, or on GCE the URL of an instance group.
};

// Returns the node groups that have a maxSize, in order. `text` is the autoscaler's YAML, its older plain-text format,
// or the list that a snapshot stores. Malformed text is not an error: it yields the groups that can be recognized.
[[nodiscard]] std::vector<AutoscalerGroupStatus> parse_autoscaler_status(std::string_view text);

}  // namespace zonal::input
