// A SplitMix64 generator, so that a seed yields the same sequence with every standard library.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace zonal {

[[nodiscard]] constexpr std::uint64_t mix_splitmix64(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

class Random {
 public:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() { return mix_splitmix64(state_ += kIncrement); }
  int next_below(std::size_t bound) { return static_cast<int>(next() % bound); }
  bool next_bool(int percent_probability) { return next_below(100) < percent_probability; }
  double next_double() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t remaining = items.size(); remaining > 1; --remaining)
      std::swap(items[remaining - 1], items[next_below(remaining)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace zonal
