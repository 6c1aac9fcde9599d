// Immutable data that is derived from the input objects once, and shared by all threads and scenarios.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/admission.h"
#include "simulate/admission/quotas.h"
#include "simulate/admission/webhooks.h"
#include "simulate/autoscalers/node_group.h"
#include "simulate/availability_policy.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

struct WorkloadModel {
  // A live pod and the template that it was created from. Their difference shows the mutations made by admission.
  const api::Pod* sample_pod = nullptr;
  api::SharedSpec sample_template;
  api::SharedLabels sample_template_labels;

  WorkloadRule rule;             // All matching rules merged; later rules override earlier ones.
  bool storage_missing = false;  // A running pod's claim or volume is not in the input.
};

struct ClusterModel {
  api::Objects objects;
  SimulationOptions options;
  std::string synthetic_description;
  api::Admission admission;

  cluster::IdTable<WorkloadId, WorkloadModel> workload_models;
  std::vector<WorkloadId> daemon_sets;
  // For each loaded pod set, whether it has running pods of which none is Ready.
  std::vector<bool> never_becomes_ready;
  std::uint32_t loaded_node_count = 0;

  // Maps each simulated scheduler name to an unsupported plugin in its profile, or to an empty string.
  std::map<std::string, std::string> schedulers;

  AvailabilityPolicyIndex availability_policies;
  std::vector<Webhook> webhooks;
  QuotaAdmission quotas;
  std::vector<NodeGroup> node_groups;

  [[nodiscard]] bool is_loaded(PodSetId set) const { return to_index(set) < never_becomes_ready.size(); }
  // Whether listing `kind` was forbidden when the input was captured.
  [[nodiscard]] bool is_forbidden(std::string_view kind) const;
};

}  // namespace zonal::simulate
