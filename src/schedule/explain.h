// The filter results and scores of every node for one pod.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schedule/scheduler.h"

namespace zonal::schedule {

// The per-domain pod counts of a hard spread constraint.
struct Skew {
  struct Domain {
    std::string name;
    int pods = 0;
    bool allows = false;  // True if the domain can accept one more pod.
  };
  std::string topology_key;
  int max_skew = 1;
  int minimum = 0;
  std::vector<Domain> domains;  // Sorted by ascending pod count.
};

// One rule and all nodes that it rejects, regardless of the other rules.
struct Rejection {
  api::Plugin plugin{};
  std::string reason;  // kube-scheduler's message.
  std::string title;
  std::string detail;
  NodeSet nodes;
  int alone = 0;  // The number of `nodes` that no other rule rejects, which would be feasible without this rule.
  std::optional<Skew> skew;
};

struct NodeScore {
  NodeId node = NodeId::kNone;
  std::int64_t total = 0;
  std::vector<std::int64_t> points;  // The weighted score for each entry of Explanation::plugins.
};

struct Explanation {
  NodeSet feasible;
  std::vector<api::Plugin> plugins;   // The score plugins that were not skipped.
  std::vector<NodeScore> scores;      // Highest total first. Empty unless at least two nodes are feasible.
  std::vector<Rejection> rejections;  // In kube-scheduler's order.
  std::string message;                // Empty if a node is feasible.
  std::optional<Preemption> preemption;
};

// `pod` must be unbound. Preemption uses the disruptionsAllowed in each budget's status.
[[nodiscard]] Explanation explain(Scheduler& scheduler, PodId pod);

}  // namespace zonal::schedule
