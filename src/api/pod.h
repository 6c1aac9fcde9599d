// Pods and pod templates. Fields common to all replicas are in a shared PodSpec; per-pod fields are in Pod.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/node.h"
#include "api/quantity.h"
#include "api/storage.h"

namespace zonal::api {

inline constexpr std::string_view kDefaultScheduler = "default-scheduler";

struct HostPort {
  std::int32_t port = 0;
  std::string protocol = "TCP";
  std::string ip;  // Empty means all addresses.
  bool operator==(const HostPort&) const = default;
};

struct Container {
  std::string name;
  std::string image;
  Resources requests;
  Resources limits;
  std::vector<HostPort> host_ports;
  bool sidecar = false;  // An init container with restartPolicy Always.
  // The allocated resources, if an in-place resize made them differ from `requests`.
  std::optional<Resources> resized_to;
  bool operator==(const Container&) const = default;
};

struct WeightedNodeTerm {
  std::int32_t weight = 1;
  NodeTerm term;
  bool operator==(const WeightedNodeTerm&) const = default;
};

struct NodeAffinity {
  std::optional<NodeTerms> required;
  std::vector<WeightedNodeTerm> preferred;
  bool operator==(const NodeAffinity&) const = default;
};

struct AffinityTerm {
  std::optional<Selector> selector;
  std::string topology_key;
  std::vector<std::string> namespaces;
  std::optional<Selector> namespace_selector;
  std::vector<std::string> match_label_keys;
  std::vector<std::string> mismatch_label_keys;
  std::int32_t weight = 0;  // Preferred terms only.
  bool operator==(const AffinityTerm&) const = default;
};

struct PodAffinity {
  std::vector<AffinityTerm> required;
  std::vector<AffinityTerm> preferred;
  bool operator==(const PodAffinity&) const = default;
};

struct SpreadConstraint {
  std::string topology_key;
  std::int32_t max_skew = 1;
  bool hard = true;  // DoNotSchedule.
  std::optional<Selector> selector;
  std::vector<std::string> match_label_keys;
  std::int32_t min_domains = 1;
  bool honor_affinity = true;
  bool honor_taints = false;
  bool operator==(const SpreadConstraint&) const = default;
};

// A disk that a pod references directly, without a claim.
struct InlineDisk {
  std::string driver;
  std::string handle;
  bool exclusive = false;  // True if no other pod on the node may mount the disk.
  bool operator==(const InlineDisk&) const = default;
};

struct PodSpec {
  std::vector<Container> containers;
  std::vector<Container> init_containers;
  Resources pod_requests;
  Resources overhead;
  Labels node_selector;
  NodeAffinity node_affinity;
  PodAffinity affinity;
  PodAffinity anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<Toleration> tolerations;
  std::vector<InlineDisk> disks;
  std::vector<ClaimTemplate> ephemeral_claims;
  std::string scheduler_name{kDefaultScheduler};
  std::string priority_class;
  std::string runtime_class;
  std::string service_account;
  std::optional<std::int32_t> priority;
  bool never_preempts = false;
  bool gated = false;
  bool host_network = false;
  bool uses_resource_claims = false;
  std::int64_t grace_seconds = 30;
  std::vector<std::string> rejected;  // "field: problem" for each rule that the API server would reject.
  bool operator==(const PodSpec&) const = default;
};

using SharedSpec = std::shared_ptr<const PodSpec>;

struct PodTemplate {
  SharedLabels labels = get_empty_labels();
  Labels annotations;
  SharedSpec spec;
  std::vector<std::string> claims;
  std::string node;  // A template may bypass the scheduler with nodeName.
};

enum class Phase : std::uint8_t { kPending, kRunning, kSucceeded, kFailed, kUnknown };

struct Pod {
  Meta meta;
  SharedSpec spec;
  std::vector<std::string> claims;  // Excludes ephemeral claims, whose names are derived from the pod's name.
  std::string node;
  std::string pinned_node;  // The node of a required affinity that matches a single node name, as in DaemonSet pods.
  std::string nominated_node;
  std::string ip;
  std::string unschedulable_message;  // The last PodScheduled message from the cluster's scheduler.
  UnixSeconds started = 0;
  UnixSeconds ready_since = 0;
  std::int32_t restarts = 0;
  Phase phase = Phase::kPending;
  bool ready = false;      // A hand-written pod with a node and no conditions counts as Ready.
  bool preempted = false;  // Terminating because a scheduler chose it as a victim.

  [[nodiscard]] bool is_finished() const { return phase == Phase::kSucceeded || phase == Phase::kFailed; }
};

// Options for computing a pod's total request. `default_requests` supplies the resources that a container omits;
// `pod_level` and `resized` select the variants that different kube-scheduler plugins use.
struct RequestTotalOptions {
  const Resources* default_requests = nullptr;
  bool pod_level = true;
  bool resized = true;
};
[[nodiscard]] Resources compute_total_requests(const PodSpec& spec, const RequestTotalOptions& options = {});

}  // namespace zonal::api
