// Binding of an assumed pod: volume binding, then the Binding request, then confirmation by the watch.
#include <fmt/core.h>

#include "live/scheduler/log.h"
#include "live/scheduler/loop/scheduling_loop.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;

// Longer than the API server's write timeout plus the watch latency.
constexpr auto kBindConfirmTimeout = 45s;

bool is_client_error(const kube::Response& response) { return response.status >= 400 && response.status < 500; }

api::Shared<api::Claim> find_claim(cluster::Storage& storage, std::string_view key) {
  const auto [ns, name] = split_key(key);
  return storage[storage.intern_claim(ns, name)].object;
}

api::Shared<api::Volume> find_volume(cluster::Storage& storage, std::string_view name) {
  return storage[storage.intern_volume(name)].object;
}

template <typename T>
CachedObject copy_with_field(const T& object, std::string T::* field, const std::string& value) {
  auto changed = std::make_shared<T>(object);
  (*changed).*field = value;
  return api::Shared<T>(std::move(changed));
}

}  // namespace

void SchedulingLoop::assume_pod(QueuedPodInfo& pod_info, NodeId node) {
  const cluster::Storage& storage = cache_.cluster().storage();
  pod_info.volumes.clear();
  for (const auto [claim, volume] : cache_.scheduler().volumes_for(pod_info.get_id(), node)) {
    pod_info.volumes.push_back(
        {storage[claim].object->meta.get_key(), valid(volume) ? storage[volume].object->meta.name : ""});
  }
  cache_.set_pod_node(pod_info.get_id(), node);
  pod_info.desired_status.nominated.clear();
  if (pod_info.volumes.empty()) return bind_pod(pod_info);
  queue_.set_state(pod_info, QueueState::kAwaitingVolumes, Clock::now() + options_.volume_timeout);
  for (const PendingVolumeBinding& binding : pod_info.volumes) request_volume_binding(pod_info, binding);
}

void SchedulingLoop::bind_pod(QueuedPodInfo& pod_info) {
  queue_.set_state(pod_info, QueueState::kBinding);
  // The resourceVersion fences off a late bind from a paused leader. It is omitted if a status update in flight will
  // change it.
  const ResourceVersion version = pod_info.status_update_in_flight ? 0 : pod_info.version;
  send_request(make_bind_request(pod_info.get_ref(), version, get_node_name(pod_info)), pod_info,
               [this, sent_version = pod_info.version](QueuedPodInfo* sender, const kube::Response& response) {
                 if (sender != nullptr) handle_bind_response(*sender, sent_version, response);
               });
}

void SchedulingLoop::handle_bind_response(QueuedPodInfo& pod_info, ResourceVersion sent_version,
                                          const kube::Response& response) {
  const TimePoint now = Clock::now();
  const bool was_outcome_unknown = now < pod_info.outcome_unknown_until;
  // A conflict may be caused by this scheduler's earlier bind.
  if (!is_client_error(response) || (was_outcome_unknown && response.status == kube::kConflict))
    pod_info.outcome_unknown_until = now + kBindConfirmTimeout;
  if (response.is_ok()) {
    // If the watch never confirms the bind, the server has been restored from a backup.
    pod_info.outcome_unknown_until += kBindConfirmTimeout;
    return queue_.set_state(pod_info, QueueState::kUnconfirmed, now + kBindConfirmTimeout);
  }
  if (now < pod_info.outcome_unknown_until) {
    queue_.set_state(pod_info, QueueState::kUnconfirmed, now + options_.compute_backoff(++pod_info.errors));
    if (response.status == kube::kConflict) return;
    record_attempt(pod_info, "error");
    log_warning("the outcome of a bind is unknown, so the pod stays assumed on its node",
                {{"pod", pod_info.get_key()}, {"error", response.format_error()}});
    // An unavailable admission webhook causes this error, possibly for a long time.
    if (response.status != 0)
      set_pod_condition(pod_info, "SchedulerError", "binding failed: " + response.format_error());
  } else if (response.status == kube::kConflict || response.status == kube::kNotFound) {
    // The pod was modified or deleted; the watch will deliver the change.
    move_to_backoff(pod_info);
    pod_info.awaits_update = pod_info.version == sent_version;
    if (!pod_info.awaits_update) queue_.set_state(pod_info, QueueState::kActive);
  } else {
    fail_attempt(pod_info, "binding rejected: " + response.format_error());
  }
}

// Retries only on the same node, which is safe whether or not the earlier bind succeeded.
void SchedulingLoop::retry_bind(QueuedPodInfo& pod_info) {
  if (cache_.fits_assumed_node(pod_info.get_id())) return bind_pod(pod_info);
  const bool node_exists = cache_.cluster().nodes().present().contains(cache_.cluster()[pod_info.get_id()].node);
  if (node_exists && Clock::now() < pod_info.outcome_unknown_until)
    return queue_.set_state(pod_info, QueueState::kUnconfirmed, pod_info.outcome_unknown_until);
  cache_.set_pod_node(pod_info.get_id(), NodeId::kNone);
  queue_.set_state(pod_info, QueueState::kActive);
}

void SchedulingLoop::confirm_binding(QueuedPodInfo& pod_info) {
  record_attempt(pod_info, "scheduled");
  events_.emit({Event::Reason::kScheduled, pod_info.get_ref(), pod_info.profile, get_node_name(pod_info)});
}

void SchedulingLoop::move_to_backoff(QueuedPodInfo& pod_info) {
  if (pod_info.is_assumed()) cache_.set_pod_node(pod_info.get_id(), NodeId::kNone);
  record_attempt(pod_info, "error");
  queue_.set_state(pod_info, QueueState::kBackoff, Clock::now() + options_.compute_backoff(++pod_info.errors));
}

void SchedulingLoop::fail_attempt(QueuedPodInfo& pod_info, std::string message) {
  move_to_backoff(pod_info);
  log_warning("an attempt failed", {{"pod", pod_info.get_key()}, {"error", message}});
  set_pod_condition(pod_info, "SchedulerError", std::move(message));
}

// Returns an error message if a claim has the name of one of the pod's ephemeral volumes but another owner, and
// otherwise "".
std::string SchedulingLoop::check_ephemeral_claim_owners(const QueuedPodInfo& pod_info) {
  cluster::Cluster& cluster = cache_.cluster();
  const auto claims = cluster.storage()[cluster[pod_info.get_id()].claims];
  const api::Owner pod{.kind = "Pod", .name = std::string(claims.empty() ? "" : split_key(pod_info.get_key()).name)};
  for (const cluster::ClaimId id : claims.last(cluster.get_pod_spec(pod_info.get_id()).spec->ephemeral_claims.size())) {
    const api::Claim* claim = cluster.storage()[id].object.get();
    if (claim == nullptr || (claim->meta.owner && *claim->meta.owner == pod)) continue;
    return fmt::format("0/{} nodes are available: PVC {} was not created for pod {} (pod is not owner).",
                       cluster.nodes().count(), claim->meta.get_key(), pod_info.get_key());
  }
  return {};
}

// Applies the write to the cache immediately, so that the next pod cannot select the same volume.
void SchedulingLoop::request_volume_binding(QueuedPodInfo& pod_info, const PendingVolumeBinding& binding) {
  cluster::Storage& storage = cache_.cluster().storage();
  const api::Shared<api::Claim> claim = find_claim(storage, binding.claim);
  const bool is_new = binding.volume.empty();
  const WatchedKind kind = is_new ? WatchedKind::kClaim : WatchedKind::kVolume;
  const std::string& key = is_new ? binding.claim : binding.volume;
  const ResourceVersion version = cache_.get_version(kind, key);
  CachedObject before;
  kube::Request request;
  if (is_new) {
    if (claim->selected_node == get_node_name(pod_info)) return;
    before = claim;
    request = make_select_node_request(*claim, version, get_node_name(pod_info));
    cache_.assume_object(kind, key, copy_with_field(*claim, &api::Claim::selected_node, get_node_name(pod_info)));
  } else {
    const api::Shared<api::Volume> volume = find_volume(storage, key);
    if (volume->claim == binding.claim) return;
    before = volume;
    request = make_reserve_volume_request(key, version, *claim);
    cache_.assume_object(kind, key, copy_with_field(*volume, &api::Volume::claim, binding.claim));
  }
  send_request(std::move(request), pod_info, [=, this](QueuedPodInfo* sender, const kube::Response& response) {
    if (response.is_ok()) return;
    if (cache_.get_version(kind, key) == version) cache_.assume_object(kind, key, before);
    if (sender != nullptr) fail_attempt(*sender, "binding volumes: " + response.format_error());
  });
}

void SchedulingLoop::check_volumes(QueuedPodInfo& pod_info) {
  cluster::Cluster& cluster = cache_.cluster();
  if (!cluster.nodes().present().contains(cluster[pod_info.get_id()].node))
    return fail_attempt(pod_info, fmt::format("binding volumes: node \"{}\" was deleted", get_node_name(pod_info)));
  bool ready = true;
  for (const auto& [key, volume_name] : pod_info.volumes) {
    const api::Shared<api::Claim> claim = find_claim(cluster.storage(), key);
    if (!claim || claim->meta.deleting)
      return fail_attempt(pod_info, fmt::format("binding volumes: PVC \"{}\" was deleted", key));
    if (claim->bound && find_volume(cluster.storage(), claim->volume)) continue;
    ready = false;
    if (!claim->volume.empty()) continue;
    // A provisioner that cannot serve the node removes the selected-node annotation.
    if (volume_name.empty() && claim->selected_node != get_node_name(pod_info))
      return fail_attempt(pod_info, fmt::format("binding volumes: provisioning failed for PVC \"{}\"", key));
    if (volume_name.empty()) continue;
    if (const auto volume = find_volume(cluster.storage(), volume_name); !volume || volume->claim != key)
      return fail_attempt(pod_info,
                          fmt::format("binding volumes: PV \"{}\" is no longer reserved for it", volume_name));
  }
  if (!ready) return;
  if (cache_.fits_assumed_node(pod_info.get_id())) return bind_pod(pod_info);
  cache_.set_pod_node(pod_info.get_id(), NodeId::kNone);
  queue_.set_state(pod_info, QueueState::kActive);
}

}  // namespace zonal::live::scheduler
