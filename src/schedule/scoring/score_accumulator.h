// Accumulates the plugins' scores for a node sample.
//
// Except for resources, a score depends on a few sets and counts, so many nodes have the same score. A plugin splits
// the sample into equivalence classes of nodes that are equal in all of its inputs, and then scores one node per class.
#pragma once

#include <climits>
#include <cstdint>
#include <vector>

#include "schedule/scoring/sample.h"

namespace zonal::schedule {

class ScoreAccumulator {
 public:
  // A raw score that is excluded from normalization and yields 0.
  static constexpr std::int64_t kIgnoredScore = INT64_MIN;

  struct ScoreRange {
    std::int64_t min = INT64_MAX;
    std::int64_t max = INT64_MIN;
  };

  explicit ScoreAccumulator(const NodeSample& sample) : sample_(sample) {}

  [[nodiscard]] const NodeSample& sample() const { return sample_; }
  // Returns the totals, indexed by node. The resource scores run first and must set every total in the sample's words.
  [[nodiscard]] std::int32_t* begin_totals();
  [[nodiscard]] std::int64_t get_total(NodeId node) const { return common_score_ + totals_[to_index(node)]; }

  void reset_classes();
  bool split_classes(const NodeSet& nodes);  // Returns true if any sampled node is not in `nodes`.
  void split_classes(const cluster::PodCounter& counter);
  void split_classes(const cluster::DomainCounts& counts);

  template <typename RawScore>
  ScoreRange compute_raw_scores(const RawScore& compute_raw_score) {
    build_classes();
    ScoreRange range;
    for (NodeEquivalenceClass& node_class : classes_) {
      node_class.score = compute_raw_score(node_class.node);
      if (node_class.score != kIgnoredScore)
        range = {std::min(range.min, node_class.score), std::max(range.max, node_class.score)};
    }
    return range;
  }

  template <typename Normalise>
  void add_normalized_scores(std::int32_t weight, const Normalise& normalise) {
    for (NodeEquivalenceClass& node_class : classes_)
      node_class.score = node_class.score == kIgnoredScore ? 0 : weight * normalise(node_class.score);
    add_to_totals();
  }

  void add_to_all_nodes(std::int64_t points) { common_score_ += points; }

  // `random` breaks ties.
  [[nodiscard]] NodeId select_best_node(std::uint32_t random);

 private:
  static constexpr std::uint32_t kSingleton = cluster::kNoIndex;

  struct NodeEquivalenceClass {
    NodeId node;
    std::uint32_t row;  // kSingleton for a class of one node.
    std::int64_t score;
  };

  [[nodiscard]] std::size_t get_word_count() const { return sample_.words().size(); }
  [[nodiscard]] cluster::Word* get_row(std::size_t row_index) { return rows_.data() + row_index * get_word_count(); }
  void split_rows(const cluster::Word* part);
  template <typename ForEach>
  void split_by_count(bool are_few, const ForEach& for_each_counted);
  void build_classes();
  void add_to_totals();

  const NodeSample& sample_;
  cluster::Column<std::int32_t> totals_;
  std::int64_t common_score_ = 0;  // The score common to all nodes, stored once instead of per node.
  // Masks over the sample's words.
  std::vector<cluster::Word> rows_;
  std::uint32_t row_count_ = 0;
  std::vector<cluster::Word> parts_;
  std::vector<cluster::Word> singletons_;
  std::vector<NodeEquivalenceClass> classes_;
};

}  // namespace zonal::schedule
