// A profile and a pod spec, compiled against one cluster into the ids that a decision needs.
#pragma once

#include <cstdint>
#include <vector>

#include "api/kubernetes_version.h"
#include "api/scheduler_config.h"
#include "base/abseil.h"
#include "cluster/capacity.h"

namespace zonal::schedule {

struct NodePreference {
  cluster::SelectionId selection;
  std::int32_t weight;
};

struct ScoredResource {
  cluster::ResourceId resource;
  std::int32_t weight;
};

struct CompiledProfile {
  api::Profile profile;
  api::KubernetesVersion version;
  cluster::SelectionId added_affinity = cluster::SelectionId::kNone;
  std::vector<NodePreference> preferences;
  std::vector<ScoredResource> fit_resources;
  std::vector<ScoredResource> balanced_resources;
  // True if only cpu and memory are scored, with equal weights and no ratio shape. Only this case is vectorized.
  bool scores_cpu_and_memory = false;
};

struct CompiledSpreadConstraint {
  cluster::CounterId counter = cluster::CounterId::kZero;
  cluster::MatcherId matcher = cluster::MatcherId::kNone;
  cluster::DomainSetId domain_set = cluster::DomainSetId::kNone;
  cluster::TopologyId topology = cluster::TopologyId::kNone;
  std::int32_t max_skew = 1;
  std::int32_t min_domains = 1;
  bool hard = false;
  bool by_hostname = false;
};

struct CompiledAffinityTerm {
  enum class Kind : std::uint8_t { kRequiredAffinity, kRequiredAntiAffinity, kPreferred };
  Kind kind;
  std::int16_t weight;  // Negative for anti-affinity.
  cluster::CounterId counter;
  cluster::MatcherId matcher;
  cluster::DomainSetId domain_set;
};

struct CompiledPod {
  std::uint32_t service_epoch = 0;
  std::uint16_t profile_index = 0;
  bool has_conflicting_node_names = false;  // The metadata.name terms of the node affinity contradict each other.
  bool has_host_resources = false;
  bool has_inline_disks = false;
  bool uses_system_default_spread = false;
  bool has_balanced_requests = false;  // The pod requests a resource that BalancedAllocation scores.
  std::int32_t priority = 0;
  cluster::TolerationSetId toleration_set = cluster::TolerationSetId::kNone;
  cluster::SelectionId selection = cluster::SelectionId::kNone;
  cluster::SelectionId named_nodes = cluster::SelectionId::kNone;
  cluster::CpuAndMemory non_zero_requests{};
  cluster::CpuAndMemory requests{};
  absl::InlinedVector<cluster::ResourceAmount, 2> demands;
  absl::InlinedVector<CompiledSpreadConstraint, 2> spread;
  absl::InlinedVector<CompiledAffinityTerm, 2> terms;
  absl::InlinedVector<cluster::ImageId, 4> images;  // One per container.
  std::vector<NodePreference> preferences;
};

}  // namespace zonal::schedule
