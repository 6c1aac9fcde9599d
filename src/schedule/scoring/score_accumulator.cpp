#include "schedule/scoring/score_accumulator.h"

#include "schedule/scoring/kernels.h"

namespace zonal::schedule {
namespace {

using cluster::Word;

// Above this row count, splitting is slower than scoring nodes individually.
constexpr std::uint32_t kMaxRows = 48;
constexpr std::size_t kBucketCount = 8;
constexpr int kSmallPodCount = 96;

}  // namespace

std::int32_t* ScoreAccumulator::begin_totals() {
  common_score_ = 0;
  totals_.resize(std::size_t{sample_.nodes().words()} * cluster::kWordBits);
  const auto ensure_size = [](std::vector<Word>& words, std::size_t size) {
    if (words.size() < size) words.resize(size);
  };
  ensure_size(rows_, kMaxRows * get_word_count());
  ensure_size(parts_, kBucketCount * get_word_count());
  ensure_size(singletons_, get_word_count());
  return totals_.data();
}

void ScoreAccumulator::reset_classes() {
  row_count_ = 1;
  std::ranges::copy(sample_.bits(), get_row(0));
  std::fill_n(singletons_.begin(), get_word_count(), 0);
}

void ScoreAccumulator::split_rows(const Word* part) {
  const std::size_t words = get_word_count();
  for (std::uint32_t row_index = 0, count = row_count_; row_index < count; ++row_index) {
    Word* whole = get_row(row_index);
    Word inside = 0;
    Word outside = 0;
    for (std::size_t i = 0; i < words && (inside == 0 || outside == 0); ++i) {
      inside |= whole[i] & part[i];
      outside |= whole[i] & ~part[i];
    }
    if (inside == 0 || outside == 0) continue;
    if (row_count_ == kMaxRows) {
      for (std::size_t i = 0; i < words; ++i) singletons_[i] |= whole[i] & part[i];
      continue;
    }
    Word* half = get_row(row_count_++);
    for (std::size_t i = 0; i < words; ++i) whole[i] ^= half[i] = whole[i] & part[i];
  }
}

bool ScoreAccumulator::split_classes(const NodeSet& nodes) {
  Word inside = 0;
  Word outside = 0;
  for (std::size_t i = 0, words = get_word_count(); i < words; ++i) {
    const Word part = parts_[i] = nodes.word(sample_.words()[i]);
    inside |= sample_.bits()[i] & part;
    outside |= sample_.bits()[i] & ~part;
  }
  if (inside != 0 && outside != 0) split_rows(parts_.data());
  return outside != 0;
}

template <typename ForEach>
void ScoreAccumulator::split_by_count(bool are_few, const ForEach& for_each_counted) {
  std::array<int, kBucketCount> counts{};
  const std::size_t words = get_word_count();
  for_each_counted([&](NodeId node, int count) {
    const std::size_t bucket = static_cast<std::size_t>(count) % kBucketCount;
    if (counts[bucket] == 0 && !are_few) {
      counts[bucket] = count;
      std::fill_n(&parts_[bucket * words], words, 0);
    }
    (counts[bucket] == count ? &parts_[bucket * words] : singletons_.data())[sample_.get_word_position(node)] |=
        get_bit_mask(node);
  });
  for (std::size_t bucket = 0; bucket < kBucketCount; ++bucket) {
    if (counts[bucket] != 0) split_rows(&parts_[bucket * words]);
  }
}

void ScoreAccumulator::split_classes(const cluster::PodCounter& counter) {
  if (counter.total() == 0) return;
  split_by_count(counter.total() <= kSmallPodCount,
                 [&](const auto& visit) { counter.for_each_count(sample_.nodes(), visit); });
}

void ScoreAccumulator::split_classes(const cluster::DomainCounts& counts) {
  if (counts.counter().total() == 0) return;
  if (counts.is_per_node()) {
    split_classes(counts.domain_set().nodes);
    split_classes(counts.counter());
  } else if (counts.topology().is_coarse()) {
    for (const cluster::DomainId domain : counts.domain_set().domains) {
      if (counts.get_count_in_domain(domain) != 0) split_classes(counts.topology().get_mask(domain));
    }
  } else {
    split_by_count(false, [&](const auto& visit) {
      sample_.nodes().for_each([&](NodeId node) {
        if (const int count = counts.get_count(node); count != 0) visit(node, count);
      });
    });
  }
}

void ScoreAccumulator::build_classes() {
  classes_.clear();
  const std::vector<std::uint32_t>& words = sample_.words();
  for (std::uint32_t row_index = 0; row_index < row_count_; ++row_index) {
    const Word* bits = get_row(row_index);
    std::size_t i = 0;
    while (i < words.size() && (bits[i] & ~singletons_[i]) == 0) ++i;
    if (i < words.size()) classes_.push_back({cluster::get_first_node(words[i], bits[i] & ~singletons_[i]), row_index});
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    cluster::for_each_node(words[i], singletons_[i], [this](NodeId node) { classes_.push_back({node, kSingleton}); });
  }
}

void ScoreAccumulator::add_to_totals() {
  const std::int64_t shared = classes_.front().score;
  common_score_ += shared;
  for (const auto& [node, row_index, score] : classes_) {
    const auto points = static_cast<std::int32_t>(score - shared);
    if (row_index == kSingleton) {
      totals_[to_index(node)] += points;
    } else if (points != 0) {
      Word* bits = get_row(row_index);
      for (std::size_t i = 0, words = get_word_count(); i < words; ++i) bits[i] &= ~singletons_[i];
      add_points(sample_.words(), bits, points, totals_.data());
    }
  }
}

NodeId ScoreAccumulator::select_best_node(std::uint32_t random) {
  Word* tied = get_row(0);
  std::ranges::copy(sample_.bits(), tied);
  const int count = select_highest_totals(sample_.words(), tied, totals_.data());
  auto skip = static_cast<int>((std::uint64_t{random} * count) >> 32);
  std::size_t i = 0;
  for (; tied[i] == 0 || skip >= std::popcount(tied[i]); ++i) skip -= tied[i] == 0 ? 0 : std::popcount(tied[i]);
  for (; skip > 0; --skip) tied[i] &= tied[i] - 1;
  return cluster::get_first_node(sample_.words()[i], tied[i]);
}

}  // namespace zonal::schedule
