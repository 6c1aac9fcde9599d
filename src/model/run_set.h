// A bitset of a drill's run indexes. Each run has its own seed.
#pragma once

#include <bit>
#include <cstdint>

#include "base/abseil.h"

namespace zonal {

class RunSet {
 public:
  RunSet() = default;
  explicit RunSet(int run) : words_(run / 64 + 1) { words_.back() = std::uint64_t{1} << (run % 64); }

  RunSet& operator|=(const RunSet& other) {
    if (words_.size() < other.words_.size()) words_.resize(other.words_.size());
    for (std::size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }
  [[nodiscard]] int count() const {
    int runs = 0;
    for (const std::uint64_t word : words_) runs += std::popcount(word);
    return runs;
  }

 private:
  absl::InlinedVector<std::uint64_t, 1> words_;
};

}  // namespace zonal
