// A bitset of nodes. Sets that are combined must have the same number of words.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "cluster/ids.h"

namespace zonal::cluster {

using Word = std::uint64_t;
inline constexpr std::uint32_t kWordBits = 64;

[[nodiscard]] constexpr std::uint32_t get_word_index(NodeId node) { return to_index(node) / kWordBits; }
[[nodiscard]] constexpr Word get_bit_mask(NodeId node) { return Word{1} << (to_index(node) % kWordBits); }
[[nodiscard]] constexpr NodeId get_first_node(std::uint32_t word, Word bits) {
  return static_cast<NodeId>(word * kWordBits + std::countr_zero(bits));
}

template <typename Visit>
void for_each_node(std::uint32_t word, Word bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(get_first_node(word, bits));
}

class NodeSet {
 public:
  NodeSet() = default;
  explicit NodeSet(std::uint32_t words) : words_(words) {}

  [[nodiscard]] bool contains(NodeId node) const {
    return get_word_index(node) < words_.size() && (words_[get_word_index(node)] & get_bit_mask(node)) != 0;
  }
  void insert(NodeId node) { words_[get_word_index(node)] |= get_bit_mask(node); }
  void erase(NodeId node) { words_[get_word_index(node)] &= ~get_bit_mask(node); }
  void set(NodeId node, bool member) { member ? insert(node) : erase(node); }

  void reset(std::uint32_t words) { words_.assign(words, 0); }
  void resize(std::uint32_t words) { words_.resize(words); }

  NodeSet& operator|=(const NodeSet& other) {
    return combine(other, [](Word a, Word b) { return a | b; });
  }
  NodeSet& operator&=(const NodeSet& other) {
    return combine(other, [](Word a, Word b) { return a & b; });
  }
  NodeSet& operator-=(const NodeSet& other) {
    return combine(other, [](Word a, Word b) { return a & ~b; });
  }
  friend NodeSet operator|(NodeSet left, const NodeSet& right) { return std::move(left |= right); }
  friend NodeSet operator&(NodeSet left, const NodeSet& right) { return std::move(left &= right); }
  friend NodeSet operator-(NodeSet left, const NodeSet& right) { return std::move(left -= right); }
  bool operator==(const NodeSet&) const = default;

  [[nodiscard]] bool empty() const {
    return std::ranges::all_of(words_, [](Word word) { return word == 0; });
  }
  [[nodiscard]] bool intersects(const NodeSet& other) const {
    for (std::uint32_t w = 0; w < std::min(words(), other.words()); ++w) {
      if ((words_[w] & other.words_[w]) != 0) return true;
    }
    return false;
  }
  [[nodiscard]] int count() const {
    int members = 0;
    for (const Word word : words_) members += std::popcount(word);
    return members;
  }
  [[nodiscard]] NodeId first() const {
    const auto found = std::ranges::find_if(words_, [](Word word) { return word != 0; });
    return found == words_.end() ? NodeId::kNone : get_first_node(found - words_.begin(), *found);
  }
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (std::uint32_t w = 0; w < words(); ++w) for_each_node(w, words_[w], visit);
  }

  [[nodiscard]] std::uint32_t words() const { return static_cast<std::uint32_t>(words_.size()); }
  [[nodiscard]] const Word* data() const { return words_.data(); }
  [[nodiscard]] Word word(std::uint32_t w) const { return words_[w]; }
  Word& word(std::uint32_t w) { return words_[w]; }

 private:
  template <typename Combine>
  NodeSet& combine(const NodeSet& other, const Combine& operation) {
    std::ranges::transform(words_, other.words_, words_.begin(), operation);
    return *this;
  }

  std::vector<Word> words_;
};

}  // namespace zonal::cluster
