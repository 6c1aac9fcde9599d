#include "cluster/owners.h"

#include <fmt/core.h>

#include <charconv>

namespace zonal::cluster {
namespace {

using Kind = api::WorkloadKind;

constexpr std::string_view kRolloutHashLabel = "rollouts-pod-template-hash";

std::string make_owner_key(std::string_view kind, std::string_view ns, std::string_view name) {
  return std::string(kind).append("/").append(ns).append("/").append(name);
}

std::int64_t parse_integer_or(std::string_view text, std::int64_t fallback) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? number : fallback;
}

// Checks the group too, since other projects reuse these kind names.
std::optional<Kind> find_built_in_kind(const api::Owner& owner) {
  if (owner.group == "argoproj.io" && owner.kind == "Rollout") return Kind::kRollout;
  if (!owner.group.empty() && owner.group != "apps" && owner.group != "batch") return std::nullopt;
  for (const Kind kind : {Kind::kDeployment, Kind::kReplicaSet, Kind::kReplicationController, Kind::kStatefulSet,
                          Kind::kDaemonSet, Kind::kJob}) {
    if (get_name(kind) == owner.kind) return kind;
  }
  return std::nullopt;
}

// The kind of a custom resource is qualified by its group. A built-in kind is not, so the key equals its workload's.
std::string make_owner_key(const api::Owner& owner, std::string_view ns) {
  const bool is_custom = !owner.group.empty() && owner.group != "extensions" && !find_built_in_kind(owner);
  return make_owner_key(is_custom ? owner.kind + "." + owner.group : owner.kind, ns, owner.name);
}

// False for a bare pod, and for a mirror pod, which its Node owns.
bool has_workload_owner(const api::Pod& pod) {
  return pod.meta.owner && !(pod.meta.owner->group.empty() && pod.meta.owner->kind == "Node");
}

Controller get_controller_type(Kind kind) {
  switch (kind) {
    case Kind::kDeployment:
    case Kind::kRollout: return Controller::kDeployment;
    case Kind::kStatefulSet: return Controller::kStatefulSet;
    case Kind::kDaemonSet: return Controller::kDaemonSet;
    case Kind::kJob:
    case Kind::kCronJob: return Controller::kJob;
    default: return Controller::kReplicaSet;
  }
}

// Returns a workload whose template would recreate `pod`. A StatefulSet's claims are named TEMPLATE-POD.
api::Workload infer_workload_from_pod(const api::Pod& pod, Kind kind) {
  api::Workload inferred{.meta = {.ns = pod.meta.ns, .uid = pod.meta.uid, .origin = pod.meta.origin},
                         .kind = kind,
                         .pod = {.labels = pod.meta.labels, .annotations = pod.meta.annotations, .spec = pod.spec}};
  if (kind == Kind::kStatefulSet || kind == Kind::kDaemonSet)
    inferred.strategy = {.max_surge = {0}, .max_unavailable = {1}};
  const std::string own_suffix = "-" + pod.meta.name;
  for (const std::string& claim : pod.claims) {
    if (kind == Kind::kStatefulSet && claim.ends_with(own_suffix)) {
      inferred.claim_templates.push_back({claim.substr(0, claim.size() - own_suffix.size())});
    } else {
      inferred.pod.claims.push_back(claim);
    }
  }
  return inferred;
}

bool has_default_spread_selector(const Workload& workload) {
  return !workload.is_inferred && workload.controller != Controller::kDaemonSet &&
         workload.controller != Controller::kJob;
}

PodSet make_pod_set(WorkloadId id, const Workload& workload, api::PodTemplate pod, std::string_view hash) {
  const std::string& name = workload.identity->name;
  RevisionTemplate revision_template{.name = name, .pod = std::move(pod)};
  if (has_default_spread_selector(workload)) revision_template.selector = workload.object->selector;
  if (workload.controller == Controller::kDeployment) {
    revision_template.name = fmt::format("{}-{}", name, hash);
    revision_template.revision_labels.set(
        workload.object->kind == Kind::kRollout ? kRolloutHashLabel : api::kTemplateHashLabel, hash);
    if (has_default_spread_selector(workload))
      revision_template.selector.add(api::Selector::from_labels(revision_template.revision_labels));
  } else if (workload.controller == Controller::kJob) {
    revision_template.revision_labels = {{"job-name", name}, {"batch.kubernetes.io/job-name", name}};
  } else if ((workload.controller == Controller::kStatefulSet || workload.controller == Controller::kDaemonSet) &&
             !hash.empty()) {
    revision_template.revision_labels.set(api::kRevisionHashLabel, hash);
  }
  return {.workload = id, .revision_template = std::make_shared<const RevisionTemplate>(std::move(revision_template))};
}

}  // namespace

PodSet make_revision_pod_set(const Cluster& cluster, WorkloadId id, std::size_t generation) {
  const Workload& workload = cluster[id];
  // Like a real pod-template-hash, the hash differs between workloads, which affects selectors that use matchLabelKeys.
  std::uint64_t hash = generation;
  for (const char c : workload.identity->get_key()) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return make_pod_set(id, workload, workload.object->pod, fmt::format("{:010x}", hash % 0xffffffffff));
}

OwnerResolver::OwnerResolver(const api::Objects& objects, Cluster& cluster) : objects_(objects), cluster_(cluster) {
  for (const auto& each : objects.all<api::Workload>()) {
    by_key_.emplace(make_owner_key(get_name(each->kind), each->meta.ns, each->meta.name), each);
  }
  for (const auto& each : objects.all<api::Custom>())
    custom_resources_.emplace(make_owner_key({each->group, each->kind, each->meta.name}, each->meta.ns), each);
  for (const auto& each : objects.all<api::PodAutoscaler>()) {
    hpa_min_replicas_.emplace(make_owner_key(each->target_kind, each->meta.ns, each->target_name), each->min_replicas);
  }
}

api::Shared<api::Workload> OwnerResolver::find_workload(std::string_view kind, std::string_view ns,
                                                        std::string_view name) const {
  const auto found = by_key_.find(make_owner_key(kind, ns, name));
  return found == by_key_.end() ? nullptr : found->second;
}

WorkloadId OwnerResolver::intern_workload(const api::Shared<api::Workload>& object) {
  const api::Meta& meta = object->meta;
  const std::string key = make_owner_key(get_name(object->kind), meta.ns, meta.name);
  return workloads_.intern(key, [&] {
    std::int32_t desired = object->replicas.value_or(1);
    // A HorizontalPodAutoscaler immediately scales a new workload up to its minimum, unless it has zero replicas.
    if (const auto minimum = hpa_min_replicas_.find(key); minimum != hpa_min_replicas_.end() && desired > 0) {
      desired = object->replicas && meta.is_stored() ? desired : std::max(desired, minimum->second);
    }
    if (object->kind == Kind::kJob) {
      const api::JobRules& job = object->job;
      if (job.completions) desired = std::clamp(*job.completions - job.succeeded, 0, desired);
      if (job.finished || object->paused || (object->is_hook() && !meta.is_stored())) desired = 0;
    }
    return cluster_.add_workload({.identity = std::make_shared<const ObjectRef>(
                                      ObjectRef{std::string(get_group(object->kind)),
                                                std::string(get_name(object->kind)), meta.ns, meta.name, meta.origin}),
                                  .object = object,
                                  .controller = get_controller_type(object->kind),
                                  .desired = desired});
  });
}

WorkloadId OwnerResolver::infer_workload(const api::Owner& owner, const api::Pod& pod) {
  const std::string key = make_owner_key(owner, pod.meta.ns);
  return workloads_.intern(key, [&] {
    const std::optional<Kind> kind = find_built_in_kind(owner);
    api::Workload object = infer_workload_from_pod(pod, kind.value_or(Kind::kReplicaSet));
    object.meta.name = owner.name;
    const auto custom = custom_resources_.find(key);
    const Origin origin = custom == custom_resources_.end() ? pod.meta.origin : custom->second->meta.origin;
    const bool is_bare = owner.group.empty() && owner.kind == "Pod";
    return cluster_.add_workload({.identity = std::make_shared<const ObjectRef>(
                                      ObjectRef{owner.group, owner.kind, pod.meta.ns, owner.name, origin}),
                                  .object = std::make_shared<const api::Workload>(std::move(object)),
                                  .controller = kind      ? get_controller_type(*kind)
                                                : is_bare ? Controller::kNone
                                                          : Controller::kUnknown,
                                  .is_inferred = true});
  });
}

PodSetId OwnerResolver::intern_replica_set(const api::Shared<api::Workload>& object, const api::Pod* pod) {
  return sets_.intern(make_owner_key(get_name(object->kind), object->meta.ns, object->meta.name), [&] {
    // If the owner is an operator, or a missing Deployment that cannot be inferred, the ReplicaSet itself is the
    // workload.
    WorkloadId workload = WorkloadId::kNone;
    const api::Owner* parent = object->meta.owner.get();
    if (parent != nullptr && find_built_in_kind(*parent)) {
      if (const auto found = find_workload(parent->kind, object->meta.ns, parent->name)) {
        workload = intern_workload(found);
      } else if (pod != nullptr) {
        workload = infer_workload(*parent, *pod);
      }
    }
    if (!valid(workload)) workload = intern_workload(object);
    const PodSetId set =
        cluster_.add_pod_set({.workload = workload,
                              .replicas = object->replicas.value_or(1),
                              .revision_template = std::make_shared<const RevisionTemplate>(
                                  RevisionTemplate{object->meta.name, object->pod, object->selector})});
    revision_numbers_[set] = parse_integer_or(object->meta.annotations.get("deployment.kubernetes.io/revision"), 0);
    return set;
  });
}

// A Deployment names its ReplicaSets NAME-HASH and gives their pods the hash as a label.
PodSetId OwnerResolver::infer_replica_set(const api::Pod& pod) {
  const api::Owner& owner = *pod.meta.owner;
  return sets_.intern(make_owner_key(owner, pod.meta.ns), [&] {
    const bool is_rollout = pod.meta.labels->has(kRolloutHashLabel);
    const std::string hash(pod.meta.labels->get(is_rollout ? kRolloutHashLabel : api::kTemplateHashLabel));
    api::Owner top_owner = owner;
    if (!hash.empty() && owner.name.ends_with("-" + hash)) {
      top_owner = {is_rollout ? "argoproj.io" : "apps", is_rollout ? "Rollout" : "Deployment",
                   owner.name.substr(0, owner.name.size() - hash.size() - 1)};
    }
    const auto object = find_workload(top_owner.kind, pod.meta.ns, top_owner.name);
    const WorkloadId id = object ? intern_workload(object) : infer_workload(top_owner, pod);
    PodSet set = make_pod_set(id, cluster_[id], infer_workload_from_pod(pod, Kind::kReplicaSet).pod, hash);
    set.replicas = -1;  // Computed in finalize_workload().
    const PodSetId set_id = cluster_.add_pod_set(std::move(set));
    revision_numbers_[set_id] = pod.meta.created;
    return set_id;
  });
}

PodSetId OwnerResolver::resolve_pod_set(const api::Pod& pod) {
  const api::Owner bare{.kind = "Pod", .name = pod.meta.name};
  const api::Owner& owner = has_workload_owner(pod) ? *pod.meta.owner : bare;
  const std::optional<Kind> kind = find_built_in_kind(owner);
  const auto object = kind ? find_workload(owner.kind, pod.meta.ns, owner.name) : nullptr;
  if (kind == Kind::kReplicaSet || kind == Kind::kReplicationController) {
    return object ? intern_replica_set(object, &pod) : infer_replica_set(pod);
  }

  const std::string_view hash = pod.meta.labels->get(api::kRevisionHashLabel);
  return sets_.intern(make_owner_key(owner, pod.meta.ns).append("#").append(hash), [&] {
    const WorkloadId id = object ? intern_workload(object) : infer_workload(owner, pod);
    const api::Workload& model = *cluster_[id].object;
    const bool is_latest = model.update_revision.empty() || model.update_revision == hash || hash.empty();
    const api::PodTemplate& running = model.replaced_template ? *model.replaced_template : model.pod;
    const PodSetId set = cluster_.add_pod_set(
        make_pod_set(id, cluster_[id], is_latest ? running : infer_workload_from_pod(pod, model.kind).pod, hash));
    revision_numbers_[set] = is_latest ? pod.meta.created : -1;
    return set;
  });
}

void OwnerResolver::assign_pod_set(const api::Pod& object, Pod& pod) {
  const bool same_set = previous_ != nullptr && has_workload_owner(object) &&
                        previous_->meta.owner == object.meta.owner && previous_->meta.ns == object.meta.ns &&
                        previous_->meta.labels == object.meta.labels;
  pod.set = previous_set_ = same_set ? previous_set_ : resolve_pod_set(object);
  previous_ = &object;
  if (object.meta.owner && object.meta.owner->kind == "StatefulSet") {
    const std::string_view name = object.meta.name;
    pod.ordinal = static_cast<std::int32_t>(parse_integer_or(name.substr(name.rfind('-') + 1), -1));
  }
}

void OwnerResolver::finalize_workload(WorkloadId id) {
  Workload workload = cluster_[id];
  const api::Workload& object = *workload.object;
  const auto get_revision_order = [this](PodSetId set) { return std::pair(revision_numbers_[set], set); };
  std::ranges::sort(workload.sets, {}, get_revision_order);
  bool rebuilt = false;
  for (const PodSetId set_id : workload.sets) {
    if (cluster_[set_id].replicas >= 0) continue;
    PodSet set = cluster_[set_id];
    set.replicas = cluster_.get_replica_counts(set_id).active;
    cluster_.set_pod_set(set_id, std::move(set));
    rebuilt = true;
  }
  if (workload.is_inferred) {
    workload.desired = cluster_.get_replica_counts(id).active;
    if (workload.controller == Controller::kStatefulSet) {
      // A missing or terminating ordinal still counts toward the desired replicas.
      for (const PodId pod : cluster_.get_workload_pods(id))
        workload.desired = std::max(workload.desired, cluster_[pod].ordinal + 1);
    } else if (workload.controller == Controller::kDeployment) {
      workload.desired = 0;
      for (const PodSetId set : workload.sets) workload.desired += cluster_[set].replicas;
    }
  }

  // The newest pod set of a stored controller is assumed to have its template, even if a template inferred from a pod
  // differs.
  bool needs_set = workload.sets.empty() || object.replaced_template.has_value();
  if (workload.controller == Controller::kDeployment && !needs_set && !rebuilt && !workload.is_inferred &&
      !object.pod.spec->containers.empty()) {
    const auto newest = std::find_if(workload.sets.rbegin(), workload.sets.rend(), [&](PodSetId set) {
      return is_same_template(cluster_[set].revision_template->pod, object.pod);
    });
    needs_set = newest == workload.sets.rend();
    if (!needs_set) std::rotate(newest.base() - 1, newest.base(), workload.sets.end());
  } else if (!needs_set && workload.controller == Controller::kStatefulSet) {
    needs_set = revision_numbers_[workload.get_current_set()] < 0;
  }
  const std::size_t generation = workload.sets.size();
  cluster_.set_workload(id, std::move(workload));
  if (needs_set) cluster_.add_pod_set(make_revision_pod_set(cluster_, id, generation));
}

void OwnerResolver::finalize_workloads() {
  for (const auto& object : objects_.all<api::Workload>()) {
    if (object->kind == Kind::kCronJob || object->meta.deleting || object->pod.spec->containers.empty()) continue;
    if (object->kind != Kind::kReplicaSet && object->kind != Kind::kReplicationController) {
      if (!object->job.finished) intern_workload(object);
    } else if (object->replicas != 0) {
      intern_replica_set(object, nullptr);
    }
  }
  for (const WorkloadId id : cluster_.workloads().get_ids()) finalize_workload(id);
}

}  // namespace zonal::cluster
