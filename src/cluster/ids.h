// Strongly typed integer ids, and the tables that they index.
//
// Ids of nodes, pods, pod sets and workloads depend only on the input and the operations applied to it. All other ids
// identify cache entries and depend on query order, so nothing may be sorted by them.
#pragma once

#include <chrono>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include "base/time.h"

namespace zonal::cluster {

inline constexpr std::uint32_t kNoIndex = ~std::uint32_t{0};

enum class NodeId : std::uint32_t { kNone = kNoIndex };
enum class PodId : std::uint32_t { kNone = kNoIndex };
enum class PodSetId : std::uint32_t { kNone = kNoIndex };
enum class WorkloadId : std::uint32_t { kNone = kNoIndex };
enum class ServiceId : std::uint32_t { kNone = kNoIndex };
enum class BudgetId : std::uint32_t { kNone = kNoIndex };
enum class ClaimId : std::uint32_t { kNone = kNoIndex };
enum class ClaimListId : std::uint32_t { kNone = kNoIndex };
enum class VolumeId : std::uint32_t { kNone = kNoIndex };
enum class NamespaceId : std::uint32_t { kNone = kNoIndex };
enum class PodSpecId : std::uint32_t { kNone = kNoIndex };
enum class LabelSetId : std::uint32_t { kNone = kNoIndex };
enum class MatcherId : std::uint32_t { kNone = kNoIndex };
enum class CounterId : std::uint32_t { kZero = 0, kNone = kNoIndex };  // The counter kZero is always empty.
enum class HostResourceId : std::uint32_t { kNone = kNoIndex };
enum class TaintId : std::uint32_t { kNone = kNoIndex };
enum class ImageId : std::uint32_t { kNone = kNoIndex };
enum class TopologyId : std::uint32_t { kNone = kNoIndex };
enum class DomainId : std::uint32_t { kNone = kNoIndex };
enum class SelectionId : std::uint32_t { kNone = kNoIndex };
enum class TolerationSetId : std::uint32_t { kNone = kNoIndex };
enum class DomainSetId : std::uint32_t { kNone = kNoIndex };
enum class ResourceId : std::uint32_t { kCpu, kMemory, kPods, kEphemeralStorage, kNone = kNoIndex };

template <typename Id>
[[nodiscard]] constexpr std::uint32_t to_index(Id id) {
  return static_cast<std::uint32_t>(id);
}

template <typename Id>
[[nodiscard]] constexpr bool valid(Id id) {
  return id != Id::kNone;
}

template <typename Id, typename T>
class IdTable {
 public:
  T& operator[](Id id) { return rows_[to_index(id)]; }
  const T& operator[](Id id) const { return rows_[to_index(id)]; }

  Id add(T row) {
    rows_.push_back(std::move(row));
    return static_cast<Id>(rows_.size() - 1);
  }
  [[nodiscard]] Id get_next_id() const { return static_cast<Id>(rows_.size()); }
  [[nodiscard]] auto get_ids() const {
    return std::views::iota(std::uint32_t{0}, size()) |
           std::views::transform([](std::uint32_t i) { return static_cast<Id>(i); });
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(rows_.size()); }
  void resize(std::size_t count, const T& filler = T()) { rows_.resize(count, filler); }
  void reserve(std::size_t count) { rows_.reserve(count); }
  auto begin() { return rows_.begin(); }
  auto end() { return rows_.end(); }
  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }

 private:
  std::vector<T> rows_;
};

}  // namespace zonal::cluster
