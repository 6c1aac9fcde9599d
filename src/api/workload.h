// Workload kinds, PodDisruptionBudgets and HorizontalPodAutoscalers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/pod.h"

namespace zonal::api {

enum class WorkloadKind : std::uint8_t {
  kDeployment,
  kReplicaSet,
  kReplicationController,
  kStatefulSet,
  kDaemonSet,
  kJob,
  kCronJob,
  kRollout,  // Argo Rollouts.
};
[[nodiscard]] std::string_view get_name(WorkloadKind kind);
[[nodiscard]] std::string_view get_group(WorkloadKind kind);  // The API group.

struct CountOrPercent {
  std::int32_t value = 0;
  bool percent = false;

  [[nodiscard]] constexpr std::int32_t scale_rounding_up(std::int32_t total) const {
    return percent ? static_cast<std::int32_t>((std::int64_t{value} * total + 99) / 100) : value;
  }
  [[nodiscard]] constexpr std::int32_t scale_rounding_down(std::int32_t total) const {
    return percent ? static_cast<std::int32_t>(std::int64_t{value} * total / 100) : value;
  }
  bool operator==(const CountOrPercent&) const = default;
};

struct UpdateStrategy {
  enum class Type : std::uint8_t { kRollingUpdate, kRecreate, kOnDelete };
  Type type = Type::kRollingUpdate;
  CountOrPercent max_surge{25, true};
  CountOrPercent max_unavailable{25, true};
  std::int32_t partition = 0;
  bool operator==(const UpdateStrategy&) const = default;
};

struct JobRules {
  enum class OnDisruption : std::uint8_t { kCount, kIgnore, kFailJob };
  std::optional<std::int32_t> completions;
  std::int32_t backoff_limit = 6;
  bool waits_for_failure = false;  // podReplacementPolicy Failed.
  bool indexed = false;
  OnDisruption on_disruption = OnDisruption::kCount;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  bool finished = false;
  std::optional<std::string> time_zone;  // Set only for a CronJob.
};

struct Workload {
  Meta meta;
  WorkloadKind kind = WorkloadKind::kDeployment;
  std::optional<std::int32_t> replicas;  // For a Job, the parallelism.
  Selector selector;
  PodTemplate pod;
  UpdateStrategy strategy;
  std::int32_t min_ready_seconds = 0;
  bool paused = false;  // Also true for a suspended Job.

  bool ordered = true;  // A StatefulSet's podManagementPolicy.
  std::int32_t first_ordinal = 0;
  std::vector<ClaimTemplate> claim_templates;
  std::string update_revision;

  JobRules job;

  // The whole object as JSON, for patches. Empty if another workload owns this workload.
  std::string text;
  // The template of the stored object that this workload replaced, if the templates differ.
  std::optional<PodTemplate> replaced_template;

  // A Helm or Argo CD hook runs once, at installation.
  [[nodiscard]] bool is_hook() const;
};

// True if `left` and `right` produce the same pods, in the fields that zonal models. Revision labels are ignored.
[[nodiscard]] bool is_same_template(const PodTemplate& left, const PodTemplate& right);

// A PodDisruptionBudget.
struct Budget {
  Meta meta;
  std::optional<Selector> selector;
  std::optional<CountOrPercent> min_available;
  std::optional<CountOrPercent> max_unavailable;
  bool always_evicts_unhealthy = false;
  std::optional<std::int32_t> disruptions_allowed;  // From its status.
  std::vector<std::string> disrupted_pods;
  std::string text;  // The whole object as JSON, for patches.
};

// A HorizontalPodAutoscaler.
struct PodAutoscaler {
  Meta meta;
  std::string target_kind;
  std::string target_name;
  std::int32_t min_replicas = 1;
  std::int32_t max_replicas = 1;
  std::string text;  // The whole object as JSON, for patches.
};

}  // namespace zonal::api
