// The ImageLocality plugin.
#include "schedule/plugins/plugins.h"

namespace zonal::schedule {

void compile_images(cluster::Nodes& nodes, const api::PodSpec& spec, CompiledPod& compiled_pod) {
  for (const auto* containers : {&spec.init_containers, &spec.containers}) {
    for (const api::Container& container : *containers) {
      const std::string& name = container.image;
      const bool is_tagged = name.find(':', name.rfind('/') + 1) != std::string::npos;
      compiled_pod.images.push_back(
          nodes.intern_image(is_tagged ? api::hash_image_name(name) : api::hash_image_name(name + ":latest")));
    }
  }
}

bool score_images(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator) {
  struct ImageScore {
    const NodeSet* nodes;
    std::int64_t scaled_bytes;
  };
  absl::InlinedVector<ImageScore, 8> image_scores;
  std::int64_t total_bytes = 0;
  for (const cluster::ImageId id : cycle.compiled_pod->images) {
    const cluster::Image& image = cycle.nodes.get_image(id);
    if (image.node_count == 0) continue;
    // Scales the size by the fraction of nodes that have the image, so that a few nodes do not attract every pod.
    const double share = static_cast<double>(image.node_count) / cycle.nodes.count();
    image_scores.push_back({&image.nodes, static_cast<std::int64_t>(static_cast<double>(image.bytes) * share)});
    total_bytes += image_scores.back().scaled_bytes;
  }
  static constexpr std::int64_t kMinThreshold = 23 << 20;
  if (total_bytes <= kMinThreshold) return true;

  const std::int64_t max_threshold = static_cast<std::int64_t>(cycle.compiled_pod->images.size()) * (1000 << 20);
  accumulator.reset_classes();
  for (const ImageScore& each : image_scores) accumulator.split_classes(*each.nodes);
  accumulator.compute_raw_scores([&](NodeId node) {
    std::int64_t sum = 0;
    for (const ImageScore& each : image_scores) sum += each.nodes->contains(node) ? each.scaled_bytes : 0;
    return sum;
  });
  accumulator.add_normalized_scores(weight, [max_threshold](std::int64_t sum) {
    return 100 * (std::clamp(sum, kMinThreshold, max_threshold) - kMinThreshold) / (max_threshold - kMinThreshold);
  });
  return true;
}

}  // namespace zonal::schedule
