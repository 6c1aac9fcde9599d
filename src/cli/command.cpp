#include "cli/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <ranges>

#include "base/abseil.h"
#include "base/error.h"

namespace zonal::cli {
namespace {

std::vector<Command (*)()>& get_command_registry() {
  static std::vector<Command (*)()> describers;
  return describers;
}

[[noreturn]] void throw_invalid_value(std::string_view flag, std::string_view value, std::string_view expected) {
  throw api::InputError(fmt::format("{}: \"{}\" is not {}", flag, value, expected));
}

template <typename T>
std::optional<T> parse_number(const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

const std::vector<std::string>& Arguments::get_values(std::string_view name) const {
  static const std::vector<std::string> none;
  const auto found = values_.find(name);
  return found == values_.end() ? none : found->second;
}

std::vector<std::string> Arguments::get_comma_list(std::string_view name) const {
  std::vector<std::string> items;
  for (const std::string& value : get_values(name)) {
    for (const auto item : std::views::split(value, ',')) {
      if (!item.empty()) items.emplace_back(item.begin(), item.end());
    }
  }
  return items;
}

std::string Arguments::get_string(std::string_view name, std::string_view fallback) const {
  return has_value(name) ? get_values(name).back() : std::string(fallback);
}

std::string Arguments::get_choice(std::string_view name, const std::vector<std::string_view>& allowed) const {
  std::string value = get_string(name, allowed.front());
  if (std::ranges::find(allowed, value) == allowed.end()) {
    throw_invalid_value(name, value, fmt::format("one of {}", fmt::join(allowed, ", ")));
  }
  return value;
}

bool Arguments::is_enabled(std::string_view name, bool fallback) const {
  return has_value(name) ? get_choice(name, {"true", "false"}) == "true" : fallback;
}

std::optional<std::int64_t> Arguments::get_integer(std::string_view name, std::int64_t min, std::int64_t max) const {
  if (!has_value(name)) return std::nullopt;
  const auto value = parse_number<std::int64_t>(get_string(name));
  if (!value || *value < min || *value > max) {
    throw_invalid_value(name, get_string(name), fmt::format("a whole number from {} to {}", min, max));
  }
  return value;
}

std::optional<double> Arguments::get_number(std::string_view name) const {
  if (!has_value(name)) return std::nullopt;
  const auto value = parse_number<double>(get_string(name));
  if (!value || !std::isfinite(*value) || *value < 0)
    throw_invalid_value(name, get_string(name), "a number of 0 or more");
  return value;
}

std::optional<std::chrono::milliseconds> Arguments::get_duration(std::string_view name) const {
  if (!has_value(name)) return std::nullopt;
  absl::Duration value;
  if (!absl::ParseDuration(get_string(name), &value) || value < absl::ZeroDuration() || value > absl::Hours(24 * 365)) {
    throw_invalid_value(name, get_string(name), "a duration such as 90s, 5m or 1h30m");
  }
  return absl::ToChronoMilliseconds(value);
}

CommandRegistration::CommandRegistration(Command (*describe)()) { get_command_registry().push_back(describe); }

std::vector<Command> get_all_commands() {
  std::vector<Command> commands;
  for (const auto describe : get_command_registry()) commands.push_back(describe());
  std::ranges::sort(commands, {}, [](const Command& each) { return std::tie(each.help_order, each.name); });
  return commands;
}

std::vector<Flag> operator+(std::vector<Flag> left, const std::vector<Flag>& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

void print_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw WriteError(fmt::format("cannot write the output: {}", std::strerror(errno)));
  }
}

}  // namespace zonal::cli
