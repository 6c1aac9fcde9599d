// Node mutations. The derived node sets are in node_rules.cpp.
#include "cluster/nodes.h"

namespace zonal::cluster {

NodeId Nodes::intern_slot(std::string_view name) {
  return by_name_.intern(name, [&] {
    if (rows_.size() == words() * kWordBits) grow(words() + 1 + words() / 16);
    names_.add(std::string(name));
    node_images_.add({});
    return rows_.add({});
  });
}

void Nodes::truncate_slots(std::uint32_t first) {
  for (std::uint32_t i = first; i < get_slot_count(); ++i) by_name_.erase(names_[static_cast<NodeId>(i)]);
  rows_.resize(first);
  names_.resize(first);
  node_images_.resize(first);
}

void Nodes::grow(std::uint32_t words) {
  for (NodeSet* set : {&present_, &cordoned_, &alive_, &has_object_}) set->resize(words);
  for (TaintRow& row : taints_) row.nodes.resize(words);
  for (Image& image : images_) {
    if (image.nodes.words() != 0) image.nodes.resize(words);
  }
  for (Topology& each : topologies_) each.grow(words);
  capacity_.grow(words);
  ++epoch_;
  ++label_epoch_;
}

TaintId Nodes::intern_taint(const api::Taint& taint) {
  return taint_ids_.intern(to_string(taint), [&] { return taints_.add({taint, NodeSet(words())}); });
}

ImageId Nodes::intern_image(std::uint64_t digest) {
  const auto [entry, is_new] = image_ids_.try_emplace(digest, images_.get_next_id());
  if (is_new) images_.add({});
  return entry->second;
}

Node Nodes::make_node_row(api::Shared<api::Node> object) {
  Node node{.present = true, .cordoned = object->unschedulable, .ready = object->ready, .alive = object->ready};
  for (const api::Taint& each : object->taints) node.taints.push_back(intern_taint(each));
  node.object = std::move(object);
  return node;
}

void Nodes::write_row(NodeId id, Node node) {
  Node& row = rows_[id];
  ++epoch_;
  if (node.object != row.object) {
    if (!node.object || !row.object || node.get_labels() != row.get_labels()) {
      ++label_epoch_;
      for (Topology& each : topologies_) each.assign_node(id, node.object ? &node.get_labels() : nullptr);
    }
    has_object_.set(id, node.object != nullptr);
    capacity_.set_allocatable(id, node.object ? node.object->allocatable : api::Resources());
  }
  if (node.csi != row.csi) write_attachment_limits(id, node.csi.get());
  if (node.object != row.object || node.present != row.present) write_images(id, row, node);

  for (const TaintId each : row.taints) taints_[each].nodes.erase(id);
  for (const TaintId each : node.taints) taints_[each].nodes.insert(id);
  count_ += static_cast<int>(node.present) - static_cast<int>(row.present);
  present_.set(id, node.present);
  cordoned_.set(id, node.cordoned);
  alive_.set(id, node.alive);
  row = std::move(node);
}

void Nodes::write_images(NodeId id, const Node& before, const Node& after) {
  std::vector<ImageId>& image_ids = node_images_[id];
  for (const ImageId each : image_ids) {
    Image& image = images_[each];
    if (!image.nodes.contains(id)) continue;
    image.nodes.erase(id);
    --image.node_count;
  }
  if (after.object != before.object) {
    image_ids.clear();
    if (!after.object) return;
    image_ids.reserve(after.object->images.size());
    for (const auto& [digest, bytes] : after.object->images) {
      Image& image = images_[image_ids.emplace_back(intern_image(digest))];
      if (image.node_count == 0) image.bytes = bytes;
    }
  }
  if (!after.present) return;
  for (const ImageId each : image_ids) {
    Image& image = images_[each];
    image.nodes.resize(words());
    if (image.nodes.contains(id)) continue;
    image.nodes.insert(id);
    ++image.node_count;
  }
}

void Nodes::write_attachment_limits(NodeId id, const api::CsiNode* csi) {
  std::vector<ResourceAmount> limits;
  if (csi != nullptr) {
    for (const auto& driver : csi->drivers) {
      if (driver.limit)
        limits.push_back({capacity_.intern_attachment_resource(driver.name), static_cast<double>(*driver.limit)});
    }
  }
  capacity_.set_attachment_limits(id, limits);
}

}  // namespace zonal::cluster
