#include "schedule/scoring/kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>

// The dynamic loader runs the ifunc resolver before ThreadSanitizer is initialized.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define ZONAL_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define ZONAL_VECTORISED
#endif

namespace zonal::schedule {
namespace {

constexpr int kLanes = 64;
constexpr int kHalfLanes = 32;

template <typename Word>
constexpr auto kBitMasks = [] {
  std::array<Word, sizeof(Word) * CHAR_BIT> bits{};
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = Word{1} << i;
  return bits;
}();

// Returns all ones if bit `lane` of the low 32 bits of `bits` is set, otherwise 0.
[[gnu::always_inline]] inline std::int32_t get_lane_mask(std::uint64_t bits, int lane) {
  return -static_cast<std::int32_t>((static_cast<std::uint32_t>(bits) & kBitMasks<std::uint32_t>[lane]) != 0);
}

// Returns amount * 100 / allocatable, rounded down like an integer division. The exact quotient is either an integer or
// at least 2^-43 below the next integer, and the product is within 2^-45 of it.
[[gnu::always_inline]] inline std::int32_t compute_percent(double amount, double percent) {
  return static_cast<std::int32_t>(amount * percent + 0x1p-45);
}

template <bool kMostAllocated>
[[gnu::always_inline]] inline std::int32_t compute_lane_fit_score(const ResourceColumn& column, std::size_t node) {
  const double remaining = std::fmax(column.non_zero_free[node] - column.non_zero_request, 0.0);
  return compute_percent(kMostAllocated ? column.allocatable[node] - remaining : remaining, column.percent[node]);
}

[[gnu::always_inline]] inline double compute_used_fraction(const ResourceColumn& column, std::size_t node) {
  const double allocatable = std::fmax(column.allocatable[node], 1.0);
  return std::fmin((allocatable - column.free[node] + column.request) / allocatable, 1.0);
}

template <bool kMostAllocated>
[[gnu::always_inline]] inline void score_words(WordList words, const ResourceScoring scoring,
                                               std::int32_t* __restrict totals) {
  for (const std::size_t word : words) {
    for (std::size_t node = word * kLanes, lane = 0; lane < kLanes; ++lane, ++node) {
      const std::int32_t fit = (compute_lane_fit_score<kMostAllocated>(scoring.cpu, node) +
                                compute_lane_fit_score<kMostAllocated>(scoring.memory, node)) >>
                               1;
      const double deviation =
          std::fabs((compute_used_fraction(scoring.cpu, node) - compute_used_fraction(scoring.memory, node)) / 2);
      totals[node] =
          fit * scoring.fit_weight + static_cast<std::int32_t>((1 - deviation) * 100) * scoring.balance_weight;
    }
  }
}

}  // namespace

ZONAL_VECTORISED void remove_insufficient_nodes(std::uint64_t* nodes, std::uint32_t words, const double* free,
                                                double required) {
  for (std::size_t word = 0; word < words; ++word) {
    if (nodes[word] == 0) continue;
    std::uint64_t sufficient = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      sufficient |=
          kBitMasks<std::uint64_t>[lane] & -static_cast<std::uint64_t>(free[word * kLanes + lane] >= required);
    }
    nodes[word] &= sufficient;
  }
}

ZONAL_VECTORISED void set_resource_scores(WordList words, const ResourceScoring& scoring, std::int32_t* totals) {
  scoring.is_most_allocated ? score_words<true>(words, scoring, totals) : score_words<false>(words, scoring, totals);
}

ZONAL_VECTORISED void add_points(WordList words, const std::uint64_t* mask, std::int32_t points, std::int32_t* totals) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (mask[i] == 0) continue;
    std::int32_t* lanes = totals + std::size_t{words[i]} * kLanes;
    for (int lane = 0; lane < kHalfLanes; ++lane) {
      lanes[lane] += points & get_lane_mask(mask[i], lane);
      lanes[lane + kHalfLanes] += points & get_lane_mask(mask[i] >> kHalfLanes, lane);
    }
  }
}

ZONAL_VECTORISED int select_highest_totals(WordList words, std::uint64_t* mask, const std::int32_t* totals) {
  // Flipping the sign bit preserves the order of the totals, and makes them all greater than the zero of a masked lane.
  constexpr std::uint32_t kSign = 1U << 31;
  std::uint32_t best = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::int32_t* lanes = totals + std::size_t{words[i]} * kLanes;
    const std::uint64_t bits = mask[i];
    std::uint32_t highest = 0;
    for (int lane = 0; lane < kHalfLanes; ++lane) {
      const std::uint32_t low = (lanes[lane] ^ kSign) & get_lane_mask(bits, lane);
      const std::uint32_t high = (lanes[lane + kHalfLanes] ^ kSign) & get_lane_mask(bits >> kHalfLanes, lane);
      const std::uint32_t higher = low > high ? low : high;
      highest = higher > highest ? higher : highest;
    }
    mask[i] = highest < best ? 0 : bits;
    first = highest > best ? i : first;
    best = highest > best ? highest : best;
  }
  std::fill_n(mask, first, 0);

  int count = 0;
  for (std::size_t i = first; i < words.size(); ++i) {
    if (mask[i] == 0) continue;
    const std::int32_t* lanes = totals + std::size_t{words[i]} * kLanes;
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    for (int lane = 0; lane < kHalfLanes; ++lane) {
      low |= kBitMasks<std::uint32_t>[lane] & -static_cast<std::uint32_t>((lanes[lane] ^ kSign) == best);
      high |= kBitMasks<std::uint32_t>[lane] & -static_cast<std::uint32_t>((lanes[lane + kHalfLanes] ^ kSign) == best);
    }
    count += std::popcount(mask[i] &= std::uint64_t{high} << kHalfLanes | low);
  }
  return count;
}

}  // namespace zonal::schedule
