// Decodes workloads, PodDisruptionBudgets and HorizontalPodAutoscalers.
#include <fmt/core.h>

#include "api/decode/internal.h"

namespace zonal::api {
namespace {

// Kubernetes supports 150,000 pods in total. A much larger count is an input error, and simulating it would exhaust
// memory.
constexpr std::int32_t kMaxReplicas = 1'000'000;

std::optional<std::int32_t> decode_replicas(Json value) {
  const std::optional<std::int32_t> replicas = value.get_optional_int32();
  if (replicas && (*replicas < 0 || *replicas > kMaxReplicas))
    value.throw_error(fmt::format("must be from 0 to {}", kMaxReplicas));
  return replicas;
}

void decode_rolling_update(Json rolling, UpdateStrategy& strategy) {
  strategy.max_surge = decode_count_or_percent(rolling["maxSurge"]).value_or(strategy.max_surge);
  strategy.max_unavailable = decode_count_or_percent(rolling["maxUnavailable"]).value_or(strategy.max_unavailable);
  strategy.partition = rolling["partition"].get_int32();
}

UpdateStrategy decode_strategy(WorkloadKind kind, Json spec) {
  using enum UpdateStrategy::Type;
  UpdateStrategy strategy;
  if (kind == WorkloadKind::kDeployment) {
    strategy.type =
        decode_choice(spec["strategy"]["type"], {"RollingUpdate", "Recreate"}) == 1 ? kRecreate : kRollingUpdate;
    decode_rolling_update(spec["strategy"]["rollingUpdate"], strategy);
  } else if (kind == WorkloadKind::kRollout) {
    decode_rolling_update(spec["strategy"]["canary"], strategy);
  } else {
    const Json update = spec["updateStrategy"];
    strategy = {.type = decode_choice(update["type"], {"RollingUpdate", "OnDelete"}) == 1 ? kOnDelete : kRollingUpdate,
                .max_surge = {0},
                .max_unavailable = {1}};
    decode_rolling_update(update["rollingUpdate"], strategy);
  }
  return strategy;
}

// Returns the podFailurePolicy action for a pod deleted by a node failure. The first rule that matches DisruptionTarget
// applies.
JobRules::OnDisruption decode_disruption_rule(Json policy) {
  using enum JobRules::OnDisruption;
  for (const Json rule : policy["rules"].get_items()) {
    for (const Json condition : rule["onPodConditions"].get_items()) {
      if (condition["type"].get_view() != "DisruptionTarget" || condition["status"].get_view() == "False") continue;
      const std::string_view action = rule["action"].get_view();
      return action == "Ignore" ? kIgnore : action == "Count" ? kCount : kFailJob;
    }
  }
  return kCount;
}

JobRules decode_job(Json spec, Json status) {
  const std::string_view replacement = spec["podReplacementPolicy"].get_view();
  JobRules job{
      .completions = spec["completions"].get_optional_int32(),
      .backoff_limit = spec["backoffLimit"].get_int32(spec["backoffLimitPerIndex"] ? INT32_MAX : 6),
      .waits_for_failure = replacement == "Failed" || (replacement.empty() && spec["podFailurePolicy"]),
      .indexed = spec["completionMode"].get_view() == "Indexed",
      .on_disruption = decode_disruption_rule(spec["podFailurePolicy"]),
      .succeeded = status["succeeded"].get_int32(),
      .failed = status["failed"].get_int32(),
  };
  if (!job.completions && !spec["parallelism"]) job.completions = 1;
  for (const Json condition : status["conditions"].get_items()) {
    const std::string_view type = condition["type"].get_view();
    if ((type == "Complete" || type == "Failed" || type == "FailureTarget" || type == "SuccessCriteriaMet") &&
        condition["status"].get_view() == "True") {
      job.finished = true;
    }
  }
  return job;
}

}  // namespace

Object decode_workload(WorkloadKind kind, Json object, Meta meta, const DecodeContext& context) {
  using enum WorkloadKind;
  Workload workload{.meta = std::move(meta), .kind = kind};
  const Json spec = kind == kCronJob ? object["spec"]["jobTemplate"]["spec"] : object["spec"];
  // An Argo Rollout may reference a Deployment's template instead of defining its own.
  if (!spec["template"] && kind != kRollout) throw InputError("spec.template: missing");
  workload.pod = decode_template(spec["template"], context.pool);
  if (workload.pod.spec->containers.empty() && kind != kRollout) {
    throw InputError("spec.template.spec.containers: missing; is the file truncated?");
  }

  if (kind == kReplicationController) {
    workload.selector = Selector::from_labels(decode_labels(spec["selector"]));
  } else {
    workload.selector = decode_selector(spec["selector"]).value_or(Selector{});
  }
  if (workload.selector.empty()) workload.selector = Selector::from_labels(*workload.pod.labels);
  if (spec["template"] && !workload.selector.matches(*workload.pod.labels)) {
    spec["selector"].throw_error("does not match the labels of spec.template");
  }

  if (kind == kJob || kind == kCronJob) {
    workload.replicas = decode_replicas(spec["parallelism"]);
    workload.paused = object["spec"]["suspend"].get_bool();
    workload.job = decode_job(spec, kind == kJob ? object["status"] : Json());
    if (const Json zone = object["spec"]["timeZone"]) workload.job.time_zone = zone.get_string();
  } else {
    workload.replicas = decode_replicas(spec["replicas"]);
    workload.paused = spec["paused"].get_bool();
    workload.min_ready_seconds = spec["minReadySeconds"].get_int32();
    workload.strategy = decode_strategy(kind, spec);
  }

  if (kind == kStatefulSet) {
    workload.ordered = decode_choice(spec["podManagementPolicy"], {"OrderedReady", "Parallel"}) == 0;
    workload.first_ordinal = decode_replicas(spec["ordinals"]["start"]).value_or(0);
    workload.update_revision = object["status"]["updateRevision"].get_view();
    workload.claim_templates = spec["volumeClaimTemplates"].decode_list([](Json claim) {
      ClaimTemplate decoded{claim["metadata"]["name"].get_string(), decode_claim_spec(claim["spec"])};
      if (const Json legacy_class = claim["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"]) {
        decoded.spec.storage_class = legacy_class.get_string();
      }
      return decoded;
    });
  }
  const bool has_parent = workload.meta.owner && (kind == kReplicaSet || kind == kJob);
  if (!has_parent) workload.text = get_object_text(object, context);
  return make_object(std::move(workload));
}

Object decode_budget(Json object, Meta meta, const DecodeContext& context) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  Budget budget{.meta = std::move(meta),
                .selector = decode_selector(spec["selector"]),
                .min_available = decode_count_or_percent(spec["minAvailable"]),
                .max_unavailable = decode_count_or_percent(spec["maxUnavailable"]),
                .always_evicts_unhealthy = spec["unhealthyPodEvictionPolicy"].get_view() == "AlwaysAllow",
                .disruptions_allowed = status["disruptionsAllowed"].get_optional_int32(),
                .text = get_object_text(object, context)};
  for (const auto [pod, time] : status["disruptedPods"].get_fields()) budget.disrupted_pods.emplace_back(pod);
  return make_object(std::move(budget));
}

Object decode_pod_autoscaler(Json object, Meta meta, const DecodeContext& context) {
  const Json spec = object["spec"];
  return make_object(PodAutoscaler{.meta = std::move(meta),
                                   .target_kind = spec["scaleTargetRef"]["kind"].get_string(),
                                   .target_name = spec["scaleTargetRef"]["name"].get_string(),
                                   .min_replicas = decode_replicas(spec["minReplicas"]).value_or(1),
                                   .max_replicas = spec["maxReplicas"].get_int32(1),
                                   .text = get_object_text(object, context)});
}

}  // namespace zonal::api
