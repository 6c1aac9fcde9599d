#include "input/json/json_scan.h"

#include <bit>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace zonal::input {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// `from` is the offset after the opening quote.
std::size_t find_closing_quote(std::string_view text, std::size_t from) {
  for (std::size_t offset = from; offset < text.size(); ++offset) {
    if (text[offset] == '"') return offset;
    if (text[offset] == '\\') ++offset;
  }
  return kNone;
}

#ifdef __x86_64__
#define ZONAL_AVX2 [[gnu::target("avx2,bmi,popcnt,pclmul")]]

using BlockMask = std::uint64_t;  // A bit for each byte of a 64-byte block.

ZONAL_AVX2 inline BlockMask match_bytes(__m256i low, __m256i high, char byte) {
  const __m256i pattern = _mm256_set1_epi8(byte);
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, pattern))) |
         static_cast<BlockMask>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, pattern))) << 32;
}

// A carry-less multiplication by all ones sets each bit to the parity of the bits up to and including it.
ZONAL_AVX2 inline BlockMask compute_prefix_xor(BlockMask bits) {
  return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<long long>(bits)), _mm_set1_epi8(-1), 0));
}

// Returns the bits of `backslashes` that are not themselves escaped.
inline BlockMask find_escape_characters(BlockMask backslashes, BlockMask first_is_escaped) {
  BlockMask escapes = backslashes & ~first_is_escaped;
  for (BlockMask doubled = escapes & escapes << 1; doubled != 0; doubled = escapes & escapes << 1) {
    escapes ^= doubled & -doubled;
  }
  return escapes;
}

ZONAL_AVX2 std::optional<TextExtent> find_container_end_avx2(std::string_view text) {
  std::int64_t depth = 1;
  std::uint32_t newlines = 0;
  BlockMask first_is_escaped = 0;
  BlockMask starts_in_string = 0;
  for (std::size_t offset = 0; offset < text.size(); offset += 64) {
    const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text.data() + offset));
    const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text.data() + offset + 32));
    const BlockMask escapes = find_escape_characters(match_bytes(low, high, '\\'), first_is_escaped);
    const BlockMask quotes = match_bytes(low, high, '"') & ~(escapes << 1 | first_is_escaped);
    const BlockMask in_string = compute_prefix_xor(quotes) ^ starts_in_string;
    first_is_escaped = escapes >> 63;
    starts_in_string = -(in_string >> 63);

    // Square and curly brackets differ in one bit.
    const __m256i curly_low = _mm256_or_si256(low, _mm256_set1_epi8(0x20));
    const __m256i curly_high = _mm256_or_si256(high, _mm256_set1_epi8(0x20));
    BlockMask opens = match_bytes(curly_low, curly_high, '{') & ~in_string;
    BlockMask closes = match_bytes(curly_low, curly_high, '}') & ~in_string;
    // managedFields consist mostly of "{}". With those pairs removed, few blocks have enough closing brackets to
    // contain the end.
    const BlockMask empty = opens & closes >> 1;
    opens ^= empty;
    closes ^= empty << 1;
    const BlockMask line_ends = match_bytes(low, high, '\n');
    if (std::popcount(closes) >= depth) {
      int closed = 0;
      for (BlockMask remaining = closes; remaining != 0; remaining &= remaining - 1) {
        const BlockMask before = (remaining & -remaining) - 1;
        if (++closed < depth + std::popcount(opens & before)) continue;
        const std::size_t size = offset + std::countr_zero(remaining) + 1;
        if (size > text.size()) return std::nullopt;
        return TextExtent{size, newlines + std::popcount(line_ends & before)};
      }
    }
    depth += std::popcount(opens) - std::popcount(closes);
    newlines += std::popcount(line_ends);
  }
  return std::nullopt;
}
#endif

}  // namespace

std::optional<TextExtent> find_container_end(std::string_view text) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("pclmul")) {
    return find_container_end_avx2(text);
  }
#endif
  return find_container_end_bytewise(text);
}

std::optional<TextExtent> find_container_end_bytewise(std::string_view text) {
  std::int64_t depth = 1;
  std::uint32_t newlines = 0;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    switch (text[offset]) {
      case '"':
        offset = find_closing_quote(text, offset + 1);
        if (offset == kNone) return std::nullopt;
        break;
      case '\n': ++newlines; break;
      case '{':
      case '[': ++depth; break;
      case '}':
      case ']':
        if (--depth == 0) return TextExtent{offset + 1, newlines};
        break;
      default: break;
    }
  }
  return std::nullopt;
}

std::size_t find_member(std::string_view text, std::string_view key) {
  for (std::size_t offset = 1; offset < text.size() && text[offset] != '}'; ++offset) {
    if (text[offset] == '{' || text[offset] == '[') {
      const std::optional<TextExtent> inner = find_container_end(text.substr(offset + 1));
      if (!inner) break;
      offset += inner->size;
    } else if (text[offset] == '"') {
      const std::size_t start = offset + 1;
      offset = find_closing_quote(text, start);
      if (offset == kNone) break;
      if (text.substr(start, offset - start) != key) continue;
      const std::size_t colon = text.find_first_not_of(kJsonWhitespace, offset + 1);
      if (colon != kNone && text[colon] == ':') return text.find_first_not_of(kJsonWhitespace, colon + 1);
    }
  }
  return kNone;
}

}  // namespace zonal::input
