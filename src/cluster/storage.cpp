#include "cluster/storage.h"

namespace zonal::cluster {
namespace {

absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }

// Converts a volume's legacy zone labels to node selector terms: each zone or region label must match the node's, a
// beta key may fall back to the GA key, and a node with none of these labels matches.
std::optional<api::NodeTerms> make_zone_label_terms(const api::Labels& labels) {
  using api::Operator;
  constexpr std::pair<std::string_view, std::string_view> kKeys[] = {{api::kBetaZoneLabel, api::kZoneLabel},
                                                                     {api::kBetaRegionLabel, api::kRegionLabel},
                                                                     {api::kZoneLabel, {}},
                                                                     {api::kRegionLabel, {}}};
  api::NodeTerms terms(1);
  for (const auto& [key, fallback] : kKeys) {
    if (labels.get(key).empty()) continue;
    std::vector<std::string> values;
    for (const auto value : std::views::split(labels.get(key), std::string_view("__"))) {
      values.emplace_back(value.begin(), value.end());
    }
    for (std::size_t i = 0, count = terms.size(); i < count; ++i) {
      if (!fallback.empty()) {
        api::NodeTerm other = terms[i];
        other.labels.push_back({std::string(key), Operator::kDoesNotExist});
        other.labels.push_back({std::string(fallback), Operator::kIn, values});
        terms.push_back(std::move(other));
      }
      terms[i].labels.push_back({std::string(key), Operator::kIn, values});
    }
  }
  if (terms.front().labels.empty()) return std::nullopt;
  api::NodeTerm& unlabelled = terms.emplace_back();
  for (const auto& [key, fallback] : kKeys) unlabelled.labels.push_back({std::string(key), Operator::kDoesNotExist});
  return terms;
}

}  // namespace

std::string_view Storage::get_name(ClaimId id) const {
  const std::string_view key = claim_keys_[id];
  return key.substr(key.find('/') + 1);
}

const StorageClass* Storage::find_class(std::string_view name) const {
  const auto found = classes_.find(to_absl(name));
  return found != classes_.end() && found->second.object ? &found->second : nullptr;
}

const StorageClass* Storage::find_claim_class(const Claim& claim) const {
  return claim.object && claim.object->spec.storage_class ? find_class(*claim.object->spec.storage_class) : nullptr;
}

StorageClass& Storage::get_or_add_class(std::string_view name) { return classes_[to_absl(name)]; }

std::span<const NodeId> Storage::get_attached_nodes(const Attachment& attachment) const {
  const auto found = attached_.find(attachment.handle);
  return found == attached_.end() ? std::span<const NodeId>() : std::span<const NodeId>(found->second);
}

ClaimId Storage::intern_claim(std::string_view ns, std::string_view name) {
  const std::string key = std::string(ns).append("/").append(name);
  return claim_ids_.intern(key, [&] {
    claim_keys_.add(key);
    return claims_.add({});
  });
}

VolumeId Storage::intern_volume(std::string_view name) {
  return volume_ids_.intern(name, [&] { return volumes_.add({}); });
}

ClaimListId Storage::intern_claim_list(std::span<const ClaimId> claims) {
  if (claims.empty()) return ClaimListId::kNone;
  const std::string_view key(reinterpret_cast<const char*>(claims.data()), claims.size_bytes());
  return list_ids_.intern(key, [&] { return lists_.add({claims.begin(), claims.end()}); });
}

Attachment Storage::make_attachment(std::string_view driver, std::string_view handle, Nodes& nodes) {
  if (driver.empty() || handle.empty()) return {};
  return {nodes.capacity().intern_attachment_resource(driver), absl::HashOf(to_absl(driver), to_absl(handle))};
}

void Storage::add_class(api::Shared<api::StorageClass> object, bool reports_capacity, Nodes& nodes) {
  StorageClass& row = get_or_add_class(object->meta.name);
  if (!object->allowed_topologies.empty()) row.allowed = nodes.intern_selection({}, object->allowed_topologies);
  row.reports_capacity = reports_capacity;
  row.object = std::move(object);
  ++epoch_;
}

void Storage::set_capacities(const std::vector<api::Shared<api::StorageCapacity>>& capacities) {
  for (auto& [name, row] : classes_) row.capacities.clear();
  for (const auto& each : capacities) get_or_add_class(each->storage_class).capacities.push_back(each);
  ++epoch_;
}

void Storage::write_row(ClaimId id, api::Shared<api::Claim> object, Nodes& nodes) {
  ++epoch_;
  Claim& claim = claims_[id];
  for (const NodeId node : claim.users) update_attachment(claim.attachment, node, -1, nodes);
  claim.object = std::move(object);
  claim.volume = claim.object && !claim.object->volume.empty() ? intern_volume(claim.object->volume) : VolumeId::kNone;
  if (valid(claim.volume) && volumes_[claim.volume].object) {
    claim.attachment = volumes_[claim.volume].attachment;
  } else if (const StorageClass* row = find_claim_class(claim)) {
    claim.attachment = make_attachment(row->object->provisioner, claim_keys_[id], nodes);
  } else {
    claim.attachment = {};
  }
  for (const NodeId node : claim.users) update_attachment(claim.attachment, node, 1, nodes);
}

void Storage::write_row(VolumeId id, api::Shared<api::Volume> object, Nodes& nodes) {
  ++epoch_;
  Volume& volume = volumes_[id];
  if (volume.object && volume.object->available)
    std::erase(get_or_add_class(volume.object->storage_class).static_volumes, id);
  volume = {std::move(object)};
  if (!volume.object) return;

  const api::Volume& api_volume = *volume.object;
  volume.affinity = nodes.intern_selection({}, api_volume.node_affinity);
  volume.zone_labels = nodes.intern_selection({}, make_zone_label_terms(*api_volume.meta.labels));
  volume.attachment = make_attachment(api_volume.driver, api_volume.handle, nodes);
  if (api_volume.available) {
    auto& available_volumes = get_or_add_class(api_volume.storage_class).static_volumes;
    const auto get_sort_key = [this](VolumeId each) {
      return std::tie(volumes_[each].object->size, volumes_[each].object->meta.name);
    };
    available_volumes.insert(std::ranges::upper_bound(available_volumes, get_sort_key(id), {}, get_sort_key), id);
  }
  // A watch may deliver a claim before its volume.
  if (const ClaimId claim_id = claim_ids_.find(api_volume.claim); valid(claim_id) && claims_[claim_id].volume == id) {
    write_row(claim_id, claims_[claim_id].object, nodes);
  }
}

void Storage::update_claim_users(ClaimId id, NodeId node, int sign, Nodes& nodes) {
  Claim& claim = claims_[id];
  if (sign > 0) {
    claim.users.push_back(node);
  } else {
    claim.users.erase(std::ranges::find(claim.users, node));
  }
  update_attachment(claim.attachment, node, sign, nodes);
}

void Storage::update_attachment(const Attachment& attachment, NodeId node, int sign, Nodes& nodes) {
  if (!valid(attachment.driver)) return;
  auto& uses = attached_[attachment.handle];
  if (sign < 0) uses.erase(std::ranges::find(uses, node));
  if (std::ranges::find(uses, node) == uses.end()) nodes.capacity().allocate_resource(node, attachment.driver, sign);
  if (sign > 0) uses.push_back(node);
  if (uses.empty()) attached_.erase(attachment.handle);
}

}  // namespace zonal::cluster
