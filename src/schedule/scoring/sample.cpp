#include "schedule/scoring/sample.h"

#include "schedule/preemption/node_dry_run.h"
#include "schedule/scoring/kernels.h"

namespace zonal::schedule {
namespace {

using cluster::kWordBits;
using cluster::Word;

// Comparing a column costs 64 times as much as a bitset operation, so it is deferred until a word is needed.
const cluster::ResourceAmount* get_deferred_demand(const FilterRule& rule) {
  const auto* insufficient = rule.get_if<InsufficientResource>();
  return insufficient != nullptr && insufficient->demand.resource != cluster::ResourceId::kPods ? &insufficient->demand
                                                                                                : nullptr;
}

}  // namespace

int compute_sample_size(int nodes, int percentage) {
  constexpr int kMinFeasibleNodes = 100;
  if (nodes < kMinFeasibleNodes) return nodes;
  if (percentage == 0) percentage = std::max(5, 50 - nodes / 125);
  return std::max(kMinFeasibleNodes, nodes * percentage / 100);
}

void NodeSample::apply_deferred_filters(CycleState& cycle, std::uint32_t first, std::uint32_t count) {
  for (const FilterRule& rule : cycle.rules) {
    const cluster::ResourceAmount* demand = get_deferred_demand(rule);
    if (demand == nullptr) continue;
    const double* free = cycle.nodes.capacity().get_free(demand->resource);
    remove_insufficient_nodes(&candidates_.word(first), count, free + first * kWordBits, demand->amount);
  }
  for (std::uint32_t w = first; w < first + count; ++w) {
    cluster::for_each_node(w, candidates_.word(w) & cycle.cluster.nominated_nodes().word(w), [&](NodeId node) {
      NodeDryRun dry_run(cycle);
      dry_run.reset_to_node(node);
      candidates_.set(node, dry_run.can_fit_pod());
    });
  }
}

void NodeSample::add_nodes(std::uint32_t word, Word bits) {
  if (bits == 0) return;
  if (nodes_.word(word) == 0) {
    word_positions_[word] = static_cast<std::uint32_t>(words_.size());
    words_.push_back(word);
    bits_.push_back(0);
  }
  bits_[word_positions_[word]] = nodes_.word(word) |= bits;
}

NodeId NodeSample::collect_nodes(CycleState& cycle, NodeId start, int max_count) {
  const std::uint32_t width = cycle.nodes.words();
  count_ = 0;
  nodes_.reset(width);
  word_positions_.resize(width);
  words_.clear();
  bits_.clear();
  if (!cycle.prefilter_error.empty() || cycle.nodes.count() == 0) return start;
  if (to_index(start) >= cycle.nodes.get_slot_count()) start = NodeId{};

  candidates_ = cycle.nodes.present();
  for (const FilterRule& rule : cycle.rules) {
    if (get_deferred_demand(rule) == nullptr) cycle.remove_rejected_nodes(rule, candidates_);
  }

  // The first word is visited twice: first for its nodes from `start` onward, and last for its nodes before `start`.
  const Word before_start = get_bit_mask(start) - 1;
  std::uint32_t word = get_word_index(start);
  for (std::uint32_t step = 0, checked = 0; step <= width; ++step, word = word + 1 == width ? 0 : word + 1) {
    if (step == checked && step < width) {
      const std::uint32_t run =
          std::min({width - word, width - step, 1 + static_cast<std::uint32_t>(max_count - count_) / kWordBits});
      apply_deferred_filters(cycle, word, run);
      checked += run;
    }
    const Word bits = candidates_.word(word) & (step == 0 ? ~before_start : step == width ? before_start : ~Word{0});
    const int found = std::popcount(bits);
    if (count_ + found <= max_count) {
      add_nodes(word, bits);
      count_ += found;
      continue;
    }
    Word beyond = bits;
    for (; count_ < max_count; ++count_) beyond &= beyond - 1;
    add_nodes(word, bits & ~beyond);
    return cluster::get_first_node(word, beyond);
  }
  return start;
}

}  // namespace zonal::schedule
