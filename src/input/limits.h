// The input limits documented in docs/input.md. The nesting limit is JsonParser::kMaxDepth.
#pragma once

#include <cstddef>

namespace zonal::input {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;

// Five times the API server's limit, to allow for kubectl's indentation.
inline constexpr std::size_t kMaxObjectBytes = 16 * kMiB;
// YAML aliases may expand to kMaxObjectBytes plus this many bytes per input byte.
inline constexpr std::size_t kMaxAliasGrowth = 100;
// The maximum total size of the anchors in one YAML document.
inline constexpr std::size_t kMaxAnchoredBytes = 64 * kMiB;
// The limit for files that are read entirely into memory: configuration files and `helm install --dry-run` output.
inline constexpr std::size_t kMaxBufferedFileBytes = 256 * kMiB;

}  // namespace zonal::input
