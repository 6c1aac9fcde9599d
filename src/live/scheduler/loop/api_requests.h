// The API requests with which the scheduler modifies the cluster. Each has a uid or resourceVersion precondition, so
// the server rejects a stale request.
#pragma once

#include <string>
#include <string_view>

#include "kube/request.h"
#include "live/scheduler/cache/update.h"

namespace zonal::live::scheduler {

struct PodRef {
  std::string key;
  std::string uid;
};

// An unbound pod's PodScheduled condition and nominatedNodeName.
struct PodScheduledStatus {
  std::string reason;
  std::string message;
  std::string nominated;
  bool operator==(const PodScheduledStatus&) const = default;
};

struct Event {
  enum class Reason : std::uint8_t { kScheduled, kFailedScheduling, kPreempted };
  Reason reason{};
  PodRef pod;
  std::string_view reporter;  // A profile's name.
  std::string detail;         // The node name for kScheduled; otherwise the Event's full note.
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
};

// A `version` of 0 omits the precondition.
[[nodiscard]] kube::Request make_bind_request(const PodRef& pod, ResourceVersion version, std::string_view node);
[[nodiscard]] kube::Request make_status_request(std::string_view key, ResourceVersion version,
                                                const PodScheduledStatus& status, bool is_transition);
[[nodiscard]] kube::Request make_disruption_request(const PodRef& victim, std::string_view scheduler_name);
[[nodiscard]] kube::Request make_delete_request(const PodRef& victim);
[[nodiscard]] kube::Request make_select_node_request(const api::Claim& claim, ResourceVersion version,
                                                     std::string_view node);
[[nodiscard]] kube::Request make_reserve_volume_request(std::string_view volume, ResourceVersion version,
                                                        const api::Claim& claim);
[[nodiscard]] kube::Request make_event_request(const Event& event, std::string_view instance);

}  // namespace zonal::live::scheduler
