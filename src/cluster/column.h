// A per-node array aligned to a cache line, so that no vector load crosses a line boundary.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace zonal::cluster {

inline constexpr std::size_t kCacheLineBytes = 64;

template <typename T>
struct CacheAlignedAllocator {
  using value_type = T;

  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLineBytes}));
  }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, std::align_val_t{kCacheLineBytes}); }
  bool operator==(const CacheAlignedAllocator&) const = default;
};

template <typename T>
using Column = std::vector<T, CacheAlignedAllocator<T>>;

// Prefetches every cache line of `object`.
template <typename T>
void prefetch(const T& object) {
  for (std::size_t offset = 0; offset < sizeof(T); offset += kCacheLineBytes) {
    __builtin_prefetch(reinterpret_cast<const char*>(&object) + offset);
  }
}

}  // namespace zonal::cluster
