// Vectorized loops over the nodes of a sample, 64 nodes per word. Each is compiled for several instruction sets, and
// the dynamic loader selects the best one that the processor supports.
#pragma once

#include <cstdint>
#include <span>

namespace zonal::schedule {

// Clears the bit in `nodes` of each node whose amount in `free` is less than `required`. Both arrays begin at the same
// node.
void remove_insufficient_nodes(std::uint64_t* nodes, std::uint32_t words, const double* free, double required);

// The functions below process only the words in a WordList. A mask has one entry per listed word; columns and totals
// are indexed by node.
using WordList = std::span<const std::uint32_t>;

struct ResourceColumn {
  const double* allocatable;
  const double* free;
  const double* non_zero_free;
  const double* percent;
  double request;
  double non_zero_request;
};

// The inputs of set_resource_scores(), which sets the totals to the weighted NodeResourcesFit and BalancedAllocation
// scores for cpu and memory.
struct ResourceScoring {
  ResourceColumn cpu;
  ResourceColumn memory;
  bool is_most_allocated;
  std::int32_t fit_weight;
  std::int32_t balance_weight;
};
void set_resource_scores(WordList words, const ResourceScoring& scoring, std::int32_t* totals);

void add_points(WordList words, const std::uint64_t* mask, std::int32_t points, std::int32_t* totals);

// Reduces `mask` to the nodes with the highest total, and returns their count.
int select_highest_totals(WordList words, std::uint64_t* mask, const std::int32_t* totals);

}  // namespace zonal::schedule
