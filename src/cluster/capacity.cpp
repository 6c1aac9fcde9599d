#include "cluster/capacity.h"

namespace zonal::cluster {
namespace {

constexpr double kNoLimit = 1e9;
constexpr double kMaxRegularAmount = 0x1p43;

}  // namespace

CapacityTable::CapacityTable() {
  for (const std::string_view name : {api::kCpu, api::kMemory, api::kPods, api::kEphemeralStorage})
    intern_resource(name);
}

ResourceId CapacityTable::intern_resource(std::string_view name) {
  return resources_.intern(name, [&] {
    ResourceColumn column{.name = std::string(name)};
    resize_column(column);
    return columns_.add(std::move(column));
  });
}

ResourceId CapacityTable::intern_attachment_resource(std::string_view driver) {
  return drivers_.intern(driver, [&] {
    ResourceColumn column{.name = std::string(driver), .is_attachments = true};
    resize_column(column);
    return columns_.add(std::move(column));
  });
}

void CapacityTable::resize_column(ResourceColumn& column) const {
  const std::size_t lanes = std::size_t{full_nodes_.words()} * kWordBits;
  column.allocatable.resize(lanes, column.is_attachments ? kNoLimit : 0);
  column.free.resize(lanes, column.is_attachments ? kNoLimit : 0);
}

void CapacityTable::grow(std::uint32_t word_count) {
  full_nodes_.resize(word_count);
  irregular_nodes_.resize(word_count);
  for (ResourceColumn& column : columns_) resize_column(column);
  for (auto& column : non_zero_free_) column.resize(std::size_t{word_count} * kWordBits);
  for (auto& column : percent_factors_) column.resize(std::size_t{word_count} * kWordBits);
}

void CapacityTable::set_allocatable_amount(NodeId node, ResourceId resource, double amount) {
  ResourceColumn& column = columns_[resource];
  const std::uint32_t node_index = to_index(node);
  const double old_amount = std::exchange(column.allocatable[node_index], amount);
  column.free[node_index] = amount - (old_amount - column.free[node_index]);
  if (resource <= ResourceId::kMemory) {
    double& non_zero_free = non_zero_free_[to_index(resource)][node_index];
    non_zero_free = amount - (old_amount - non_zero_free);
    percent_factors_[to_index(resource)][node_index] = amount > 0 ? 100 / amount : 0;
  }
}

void CapacityTable::set_allocatable(NodeId node, const api::Resources& allocatable) {
  for (const auto& [name, quantity] : allocatable) intern_resource(name);
  for (const ResourceId id : columns_.get_ids()) {
    const ResourceColumn& column = columns_[id];
    if (column.is_attachments) continue;
    set_allocatable_amount(node, id,
                           static_cast<double>(api::to_scheduler_amount(column.name, allocatable.get(column.name))));
  }
  const auto is_regular = [&](ResourceId id) {
    const double amount = this->get_allocatable(id)[to_index(node)];
    return amount > 0 && amount < kMaxRegularAmount;
  };
  irregular_nodes_.set(node, !is_regular(ResourceId::kCpu) || !is_regular(ResourceId::kMemory));
  allocate_pod(node, {}, 0);
}

void CapacityTable::set_attachment_limits(NodeId node, const std::vector<ResourceAmount>& limits) {
  for (const ResourceId id : columns_.get_ids()) {
    if (columns_[id].is_attachments) set_allocatable_amount(node, id, kNoLimit);
  }
  for (const auto& [driver, limit] : limits) {
    set_allocatable_amount(node, driver, limit);
    columns_[driver].limited = true;
  }
}

}  // namespace zonal::cluster
