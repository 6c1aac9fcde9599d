// Runs a real kube-scheduler on one pod at a time, and parses its decision from its log.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "live/lab/control_plane.h"

namespace zonal::test {

struct SchedulingDecision {
  std::set<std::string> feasible;
  // Keyed by "node plugin", omitting zeros. Empty if only one node is feasible.
  std::map<std::string, std::int64_t> scores;
  std::string message;
  std::string preemption_node;
  std::set<std::string> victims;
  bool operator==(const SchedulingDecision&) const = default;
};

[[nodiscard]] std::string to_string(const SchedulingDecision& decision);

class RealScheduler {
 public:
  // Restarts kube-scheduler, so that its cache contains every existing object.
  RealScheduler(live::lab::ControlPlane& plane, const std::string& config);
  ~RealScheduler();

  // Call immediately after creating the pod. `key` is "namespace/name".
  [[nodiscard]] SchedulingDecision wait_for_decision(const std::string& key);
  // kube-scheduler handles watch events and scheduling on different threads, so a test must wait for each event.
  void wait_for_event(std::string_view event, const std::string& key);

 private:
  std::string read_log_line();

  live::lab::ControlPlane& plane_;
  FileDescriptor log_;
  std::string unread_;
  std::vector<std::string> events_;
};

}  // namespace zonal::test
