#include "api/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

namespace zonal::api {
namespace {

__extension__ using Uint128 = unsigned __int128;
constexpr std::int64_t kMaxMilli = std::numeric_limits<std::int64_t>::max();

struct SuffixScale {
  int decimal_exponent = 0;
  int binary_exponent = 0;
};

std::optional<SuffixScale> parse_suffix(std::string_view suffix) {
  if (suffix.empty()) return SuffixScale{};
  if (suffix.size() == 1) {
    const std::size_t step = std::string_view("num?kMGTPE").find(suffix[0]);
    if (step == std::string_view::npos || suffix[0] == '?') return std::nullopt;
    return SuffixScale{.decimal_exponent = 3 * static_cast<int>(step) - 9};
  }
  if (suffix.size() == 2 && suffix[1] == 'i') {
    const std::size_t step = std::string_view("KMGTPE").find(suffix[0]);
    if (step == std::string_view::npos) return std::nullopt;
    return SuffixScale{.binary_exponent = 10 * static_cast<int>(step + 1)};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(suffix[1] == '+' && !suffix.substr(1).starts_with("+-") ? 2 : 1);
  int decimal_exponent = 0;
  const auto [end, error] = std::from_chars(suffix.begin(), suffix.end(), decimal_exponent);
  if (error != std::errc{} || end != suffix.end()) return std::nullopt;
  return SuffixScale{.decimal_exponent = std::clamp(decimal_exponent, -1000, 1000)};
}

}  // namespace

std::optional<Quantity> Quantity::parse(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);

  Uint128 digits = 0;
  std::int64_t decimal_exponent = 3;
  bool any_digit = false;
  bool after_point = false;
  bool dropped = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char next = text.front();
    if (next == '.' && !after_point) {
      after_point = true;
      continue;
    }
    if (next < '0' || next > '9') break;
    any_digit = true;
    // Twenty digits do not overflow with the largest binary suffix; further digits can only round the value up.
    if (digits <= std::numeric_limits<std::uint64_t>::max()) {
      digits = digits * 10 + (next - '0');
      decimal_exponent -= after_point ? 1 : 0;
    } else {
      dropped = dropped || next != '0';
      decimal_exponent += after_point ? 0 : 1;
    }
  }
  const std::optional<SuffixScale> scale = parse_suffix(text);
  if (!any_digit || !scale) return std::nullopt;

  Uint128 milli = (digits + (dropped ? 1 : 0)) << scale->binary_exponent;
  for (decimal_exponent += scale->decimal_exponent; decimal_exponent < 0 && milli > 1; ++decimal_exponent)
    milli = (milli + 9) / 10;
  for (; decimal_exponent > 0 && milli > 0 && milli < kMaxMilli; --decimal_exponent) milli *= 10;
  const auto size = static_cast<std::int64_t>(std::min<Uint128>(milli, kMaxMilli));
  return Quantity{negative ? -size : size};
}

Quantity& Quantity::operator+=(Quantity other) {
  if (__builtin_add_overflow(milli, other.milli, &milli)) milli = kMaxMilli;
  return *this;
}

std::string format_amount(std::string_view resource, std::int64_t amount) {
  if (resource == kCpu) {
    return amount < 1000 && amount != 0 ? fmt::format("{}m", amount)
                                        : fmt::format("{}", static_cast<double>(amount) / 1000);
  }
  if (resource != kMemory && !resource.ends_with("storage") && !resource.starts_with("hugepages-")) {
    return std::to_string(amount);
  }
  constexpr std::array kSuffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi"};
  auto scaled = static_cast<double>(amount);
  std::size_t step = 0;
  for (; scaled >= 1024 && step + 1 < kSuffixes.size(); ++step) scaled /= 1024;
  return fmt::format("{:.4g}{}", scaled, kSuffixes[step]);
}

const Quantity* Resources::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

Quantity& Resources::operator[](std::string_view name) {
  if (entries_.empty()) entries_.reserve(2);
  auto position = std::ranges::lower_bound(entries_, name, std::less{}, &Entry::first);
  if (position == entries_.end() || position->first != name) position = entries_.emplace(position, name, Quantity{});
  return position->second;
}

void Resources::add(const Resources& other) {
  for (const auto& [name, quantity] : other) (*this)[name] += quantity;
}

void Resources::merge_max(const Resources& other) {
  for (const auto& [name, quantity] : other) {
    Quantity& current = (*this)[name];
    current = std::max(current, quantity);
  }
}

void Resources::apply_defaults(const Resources& defaults) {
  for (const auto& [name, quantity] : defaults) {
    if (find(name) == nullptr) (*this)[name] = quantity;
  }
}

}  // namespace zonal::api
