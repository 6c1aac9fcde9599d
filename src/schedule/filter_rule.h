// A filter plugin's rule for one pod: a reason, and a predicate that identifies the nodes that it rejects.
//
// Plugins only produce rules. Filtering, messages, explanations and preemption all evaluate them.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "api/scheduler_config.h"
#include "cluster/capacity.h"

namespace zonal::schedule {

// In the order in which kube-scheduler reports them.
enum class FilterReason : std::uint8_t {
  kNodeNameMismatch,
  kCordoned,
  kTainted,
  kEnforcedAffinity,
  kNodeAffinity,
  kPorts,
  kInsufficient,
  kDiskConflict,
  kClaimInUse,
  kVolumeCount,
  kVolumeAffinity,
  kNoVolume,
  kNoStorageSpace,
  kVolumeZone,
  kSpreadLabel,
  kSpread,
  kAffinity,
  kAntiAffinity,
  kExistingAntiAffinity,
};

// Static predicates, which do not depend on other pods.
struct Cordoned {};
struct UntoleratedTaint {
  cluster::TolerationSetId toleration_set;
};
struct NodeAffinityMismatch {
  cluster::SelectionId selection;
};
struct MissingTopologyLabel {
  cluster::TopologyId topology;
};
struct ExplicitNodeSet {
  std::uint32_t set_index;  // An index into CycleState's explicit node sets.
};

// Dynamic predicates, which depend on other pods.
struct InsufficientResource {
  cluster::ResourceAmount demand;
};
struct VolumeLimitExceeded {
  cluster::ResourceId driver;
};
struct ClaimInUse {
  int claims;
};
// Rejects a node whose domain has more than `limit` counted pods.
struct DomainCountExceeded {
  cluster::CounterId counter;
  cluster::DomainSetId domain_set = cluster::DomainSetId::kNone;  // kNone: the count is per node.
  // kNone: counts the pods whose compiled spec lists `counter`.
  cluster::MatcherId matcher = cluster::MatcherId::kNone;
  int limit = 0;
  int minimum = -1;  // The minimum domain count if `limit` depends on it, otherwise -1.
};
// Rejects a node whose domain has no counted pod.
struct NoMatchingPodInDomain {
  cluster::CounterId counter;
  cluster::DomainSetId domain_set;
  cluster::MatcherId matcher;
  // If the pod matches its own terms, the number of matching pods; at 0 the rule does not apply.
  int matching_count = -1;
};

struct FilterRule {
  std::variant<Cordoned, UntoleratedTaint, NodeAffinityMismatch, MissingTopologyLabel, ExplicitNodeSet,
               InsufficientResource, VolumeLimitExceeded, ClaimInUse, DomainCountExceeded, NoMatchingPodInDomain>
      predicate;
  FilterReason reason;
  std::uint16_t source = 0;  // The index of the constraint, term, host resource or claim that produced the rule.

  template <typename Predicate>
  [[nodiscard]] const Predicate* get_if() const {
    return std::get_if<Predicate>(&predicate);
  }
  [[nodiscard]] bool is_static() const { return predicate.index() <= 4; }
  [[nodiscard]] api::Plugin get_plugin() const;
  // True if kube-scheduler considers the failure resolvable by preemption.
  [[nodiscard]] bool is_resolvable() const { return !is_static() && reason != FilterReason::kAffinity; }
  // True if a node that this rule rejects can also report the reason of `next`. Otherwise only the first reason is
  // reported.
  [[nodiscard]] bool is_reported_with(const FilterRule& next) const {
    return get_plugin() == next.get_plugin() &&
           (reason == FilterReason::kInsufficient || get_plugin() == api::Plugin::kVolumeBinding);
  }
};

[[nodiscard]] std::string format_reason(const FilterRule& rule, const cluster::CapacityTable& capacity);

}  // namespace zonal::schedule
