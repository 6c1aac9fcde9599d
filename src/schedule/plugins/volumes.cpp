// The VolumeRestrictions, NodeVolumeLimits, VolumeBinding and VolumeZone plugins.
#include <fmt/core.h>

#include "schedule/plugins/binder.h"
#include "schedule/plugins/plugins.h"

namespace zonal::schedule {
namespace {

using api::Plugin;
using cluster::ClaimId;

// Returns the first PreFilter error for `claims`, in plugin order, or an empty string.
std::string find_claim_error(const CycleState& cycle, std::span<const ClaimId> claims) {
  const cluster::Storage& storage = cycle.cluster.storage();
  const auto is_usable = [&](ClaimId id) {
    const cluster::Claim& claim = storage[id];
    return claim.object && claim.object->bound && !claim.object->lost && !claim.object->meta.deleting &&
           valid(claim.volume) && storage[claim.volume].object;
  };
  if (std::ranges::all_of(claims, is_usable)) return {};

  // Ephemeral claims come last.
  const std::size_t named = claims.size() - std::min(claims.size(), cycle.get_pod_spec().spec->ephemeral_claims.size());
  for (const ClaimId id : claims.first(named)) {
    if (!storage[id].object) return fmt::format("persistentvolumeclaim \"{}\" not found", storage.get_name(id));
  }
  for (const ClaimId id : claims) {
    const api::Claim* claim = storage[id].object.get();
    const std::string_view name = storage.get_name(id);
    if (claim == nullptr)
      return fmt::format("waiting for ephemeral volume controller to create the persistentvolumeclaim \"{}\"", name);
    if (claim->lost)
      return fmt::format(R"(persistentvolumeclaim "{}" bound to non-existent persistentvolume "{}")", name,
                         claim->volume);
    if (claim->meta.deleting) return fmt::format("persistentvolumeclaim \"{}\" is being deleted", name);
  }
  for (const ClaimId id : claims) {
    if (!storage[id].object->bound && !is_waiting_for_consumer(storage, id))
      return "pod has unbound immediate PersistentVolumeClaims";
  }
  for (const ClaimId id : claims) {
    const cluster::Claim& claim = storage[id];
    if (valid(claim.volume) && !storage[claim.volume].object)
      return fmt::format("persistentvolume \"{}\" not found", claim.object->volume);
  }
  return {};
}

void add_volume_limit_rules(CycleState& cycle, std::span<const ClaimId> claims) {
  const auto add = [&cycle](const cluster::Attachment& attachment) {
    std::vector<cluster::Attachment>& all = cycle.attachments;
    if (!valid(attachment.driver) || !cycle.nodes.capacity().is_limited(attachment.driver) ||
        std::ranges::count(all, attachment) > 0)
      return;
    if (std::ranges::count(all, attachment.driver, &cluster::Attachment::driver) == 0) {
      cycle.add_rule(FilterReason::kVolumeCount, VolumeLimitExceeded{attachment.driver});
    }
    all.push_back(attachment);
  };
  for (const cluster::Attachment& attachment : cycle.get_pod_spec().attachments) add(attachment);
  for (const ClaimId id : claims) add(cycle.cluster.storage()[id].attachment);
}

void add_volume_topology_rules(CycleState& cycle, std::span<const ClaimId> claims, FilterReason reason,
                               cluster::SelectionId cluster::Volume::* selection_field) {
  const cluster::Storage& storage = cycle.cluster.storage();
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const cluster::VolumeId volume = storage[claims[i]].volume;
    if (valid(volume) && valid(storage[volume].*selection_field))
      cycle.add_rule(reason, NodeAffinityMismatch{storage[volume].*selection_field}, i);
  }
}

}  // namespace

void filter_volumes(CycleState& cycle) {
  const cluster::Storage& storage = cycle.cluster.storage();
  const std::span<const ClaimId> claims = storage[cycle.get_pod().claims];
  if (cycle.prefilter_error.empty()) cycle.prefilter_error = find_claim_error(cycle, claims);
  if (!cycle.prefilter_error.empty()) return;

  if (cycle.is_filter_enabled(Plugin::kVolumeRestrictions)) {
    if (cycle.compiled_pod->has_inline_disks) add_host_resource_rules(cycle, FilterReason::kDiskConflict);
    const auto is_in_use = [&](ClaimId id) {
      return storage[id].is_read_write_once_pod() && !storage[id].users.empty();
    };
    if (const auto in_use_count = static_cast<int>(std::ranges::count_if(claims, is_in_use)); in_use_count > 0) {
      cycle.add_rule(FilterReason::kClaimInUse, ClaimInUse{in_use_count},
                     std::ranges::find_if(claims, is_in_use) - claims.begin());
    }
  }
  if (cycle.is_filter_enabled(Plugin::kNodeVolumeLimits)) add_volume_limit_rules(cycle, claims);
  if (cycle.is_filter_enabled(Plugin::kVolumeBinding)) {
    add_volume_topology_rules(cycle, claims, FilterReason::kVolumeAffinity, &cluster::Volume::affinity);
    const auto unbound = std::ranges::find_if(claims, [&](ClaimId id) { return !storage[id].object->bound; });
    if (unbound != claims.end()) {
      ClaimBindingResult binding = bind_claims(cycle.cluster, claims, cycle.nodes.present());
      cycle.add_explicit_rule(FilterReason::kNoVolume, unbound - claims.begin()) = std::move(binding.without_volume);
      cycle.add_explicit_rule(FilterReason::kNoStorageSpace, unbound - claims.begin()) =
          std::move(binding.without_space);
    }
  }
  if (cycle.is_filter_enabled(Plugin::kVolumeZone))
    add_volume_topology_rules(cycle, claims, FilterReason::kVolumeZone, &cluster::Volume::zone_labels);
}

}  // namespace zonal::schedule
