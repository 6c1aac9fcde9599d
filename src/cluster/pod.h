// The engine's pod representation: a shared compiled spec, a label set, and a few per-pod fields.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/pod.h"
#include "base/abseil.h"
#include "cluster/capacity.h"
#include "cluster/ids.h"
#include "cluster/storage.h"

namespace zonal::cluster {

// A pod's use of a host port or an inline disk, which can conflict with other pods on the same node.
struct HostResourceUse {
  HostResourceId resource = HostResourceId::kNone;
  bool is_disk = false;
  bool exclusive = false;  // True for a port on all addresses, or a disk that cannot be shared.
  std::string address;
  CounterId counter = CounterId::kNone;

  [[nodiscard]] bool conflicts_with(const HostResourceUse& other) const {
    return exclusive || other.exclusive || (!is_disk && address == other.address);
  }
};

struct HostResource {
  std::string name;  // Such as "80/TCP".
  std::vector<HostResourceUse> resource_uses;
};

// A pod spec in one namespace, compiled into the resources and counts that a bound pod adds to its node.
struct CompiledPodSpec {
  std::int32_t priority = 0;
  NamespaceId ns = NamespaceId::kNone;
  CpuAndMemory non_zero_requests{};
  absl::InlinedVector<ResourceAmount, 2> requests;  // Only nonzero requests.
  absl::InlinedVector<CounterId, 4> counters;  // The counters for its priority, host resource uses and affinity terms.
  std::vector<Attachment> attachments;
  std::vector<HostResourceUse> resource_uses;
  api::SharedSpec spec;

  [[nodiscard]] double get_request(ResourceId resource) const {
    const auto* found = std::ranges::find(requests, resource, &ResourceAmount::resource);
    return found == requests.end() ? 0 : found->amount;
  }
};

// The default requests that the scheduler's scoring assumes for a container without requests.
[[nodiscard]] const api::Resources& get_default_scoring_requests();

struct Pod {
  PodSpecId spec_id = PodSpecId::kNone;  // kNone in a free slot.
  LabelSetId labels = LabelSetId::kNone;
  NodeId node = NodeId::kNone;
  NodeId pinned_node = NodeId::kNone;
  NodeId nominated = NodeId::kNone;
  ClaimListId claims = ClaimListId::kNone;
  PodSetId set = PodSetId::kNone;
  std::int32_t ordinal = -1;  // The StatefulSet ordinal, or -1.
  bool ready = false;         // The Ready condition, which is updated only some time after a node fails.
  bool lost = false;          // The pod's node has failed, or traffic was shifted away from it.
  bool terminating = false;
  bool preempted = false;
  Time created{};
  Time started{};
  Time ready_since{};
  // Null for a pod that the simulation created. The caller that adds the pod must keep the object alive.
  const api::Pod* source = nullptr;

  [[nodiscard]] bool exists() const { return valid(spec_id); }
  [[nodiscard]] bool is_bound() const { return valid(node); }
  [[nodiscard]] bool is_serving() const { return ready && !lost && !terminating; }
};

}  // namespace zonal::cluster
