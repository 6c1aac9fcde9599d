// Command and flag descriptions. Only main.cpp includes the argument parser, which is slow to compile.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/exit_status.h"

namespace zonal::cli {

using app::ExitStatus;

struct Flag {
  enum class Arity : std::uint8_t { kNoValue, kOne, kMany };
  std::string names;  // "-f,--filename", or a name with no dashes for a positional argument.
  std::string value_name;
  std::string help;
  Arity arity = Arity::kOne;
  bool required = false;
  std::vector<std::string> choices;  // The values that shell completion offers. If empty, it offers file names.

  [[nodiscard]] bool is_positional() const { return !names.starts_with('-'); }
  [[nodiscard]] std::string get_long_name() const { return names.substr(names.rfind(',') + 1); }
};

// Flag values, keyed by long name such as "--filename". On an invalid value, a getter throws an InputError that names
// the flag.
class Arguments {
 public:
  void set_values(std::string name, std::vector<std::string> values) { values_[std::move(name)] = std::move(values); }

  [[nodiscard]] bool has_value(std::string_view name) const { return !get_values(name).empty(); }
  [[nodiscard]] const std::vector<std::string>& get_values(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> get_comma_list(std::string_view name) const;
  [[nodiscard]] std::string get_string(std::string_view name, std::string_view fallback = {}) const;
  [[nodiscard]] std::string get_choice(std::string_view name, const std::vector<std::string_view>& allowed) const;
  [[nodiscard]] bool is_enabled(std::string_view name, bool fallback = false) const;  // Accepts --flag or --flag=false.
  [[nodiscard]] std::optional<std::int64_t> get_integer(std::string_view name, std::int64_t min,
                                                        std::int64_t max) const;
  [[nodiscard]] std::optional<double> get_number(std::string_view name) const;
  // Accepts 90s, 5m or 1h30m.
  [[nodiscard]] std::optional<std::chrono::milliseconds> get_duration(std::string_view name) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

struct Command {
  std::string name;    // "lab up" is the subcommand "up" of the command "lab".
  int help_order = 0;  // Sort key of the command in `--help`.
  std::string summary;
  std::string examples;
  std::vector<Flag> flags;
  std::function<ExitStatus(const Arguments&)> run;  // Empty for a command that only groups subcommands.
};

// Each command's file defines a CommandRegistration at namespace scope.
struct CommandRegistration {
  explicit CommandRegistration(Command (*describe)());
};

[[nodiscard]] std::vector<Command> get_all_commands();

// Concatenates lists of flags.
[[nodiscard]] std::vector<Flag> operator+(std::vector<Flag> left, const std::vector<Flag>& right);

// Writes `text` to stdout. Throws an InputError if the write fails.
void print_output(std::string_view text);

}  // namespace zonal::cli
