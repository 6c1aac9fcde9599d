// The feasible nodes that are scored. In a large cluster, kube-scheduler stops searching once it has found enough.
#pragma once

#include <cstdint>
#include <vector>

#include "schedule/cycle_state.h"

namespace zonal::schedule {

class NodeSample {
 public:
  // Collects up to `max_count` feasible nodes, starting at `start` and wrapping around. Returns the start node for the
  // next pod.
  NodeId collect_nodes(CycleState& cycle, NodeId start, int max_count);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] const NodeSet& nodes() const { return nodes_; }
  // The indexes of the bitset words that contain sampled nodes, and the bits of those words.
  [[nodiscard]] const std::vector<std::uint32_t>& words() const { return words_; }
  [[nodiscard]] const std::vector<cluster::Word>& bits() const { return bits_; }
  [[nodiscard]] std::uint32_t get_word_position(NodeId member) const { return word_positions_[get_word_index(member)]; }

 private:
  void apply_deferred_filters(CycleState& cycle, std::uint32_t first, std::uint32_t count);
  void add_nodes(std::uint32_t word, cluster::Word bits);

  int count_ = 0;
  NodeSet candidates_;
  NodeSet nodes_;
  std::vector<std::uint32_t> words_;
  std::vector<cluster::Word> bits_;
  std::vector<std::uint32_t> word_positions_;
};

// Returns the number of feasible nodes that kube-scheduler searches for in a cluster of `nodes` nodes.
[[nodiscard]] int compute_sample_size(int nodes, int percentage);

}  // namespace zonal::schedule
