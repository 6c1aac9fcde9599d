// Workloads, which are the unit of reporting, and the pod sets through which they own pods.
//
// A pod set is the pods of one template: a ReplicaSet, or one revision of a StatefulSet or DaemonSet.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "api/objects.h"
#include "base/abseil.h"
#include "cluster/controller.h"
#include "cluster/ids.h"

namespace zonal::cluster {

struct RevisionTemplate {
  std::string name;        // The name prefix of new pods.
  api::PodTemplate pod;    // Before admission.
  api::Selector selector;  // The controller's selector, for the scheduler's default spread constraints; may be empty.
  api::Labels revision_labels;  // The labels that the controller adds to the template's labels.
};

struct PodSet {
  WorkloadId workload = WorkloadId::kNone;
  std::int32_t replicas = 0;  // A ReplicaSet's spec.replicas.
  // The spec and labels of a new pod, set once admission has been simulated.
  PodSpecId spec_id = PodSpecId::kNone;
  LabelSetId labels = LabelSetId::kNone;
  std::shared_ptr<const RevisionTemplate> revision_template;
};

struct Workload {
  std::shared_ptr<const ObjectRef> identity;
  api::Shared<api::Workload> object;  // Never null: synthesized from a pod if the input lacks the object.
  Controller controller = Controller::kNone;
  bool is_inferred = false;  // Known only from its pods' owner references.
  std::int32_t desired = 0;
  absl::InlinedVector<PodSetId, 4> sets;  // Oldest first; new pods are created in the last set.

  [[nodiscard]] PodSetId get_current_set() const { return sets.back(); }
};

struct ReplicaCounts {
  std::int32_t active = 0;   // Not terminating.
  std::int32_t ready = 0;    // Active, and considered Ready by the control plane.
  std::int32_t serving = 0;  // Ready, and not lost.
  std::int32_t pending = 0;  // Active, with no node.
  std::int32_t terminating = 0;

  ReplicaCounts& operator+=(const ReplicaCounts& other) {
    active += other.active;
    ready += other.ready;
    serving += other.serving;
    pending += other.pending;
    terminating += other.terminating;
    return *this;
  }
  bool operator==(const ReplicaCounts&) const = default;
};

}  // namespace zonal::cluster
