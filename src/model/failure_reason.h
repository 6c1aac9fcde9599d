// Why something failed, or could not be evaluated: a code and its arguments. Logic and tests read the code. The
// sentence for each code is in report/messages/.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/time.h"

namespace zonal {

// Each is defined in model/reasons/.
enum class ControlPlaneReason : std::uint8_t;
enum class OutageReason : std::uint8_t;
enum class Assumption : std::uint8_t;
enum class CheckReason : std::uint8_t;
enum class FixReason : std::uint8_t;

struct FailureReason;
using FailureReasons = std::vector<FailureReason>;

struct FailureReason {
  using Code = std::variant<ControlPlaneReason, OutageReason, Assumption, CheckReason, FixReason>;
  using Argument = std::variant<std::int64_t, Time, std::string, std::vector<std::string>>;

  // Integers and booleans are stored as std::int64_t. An argument of type FailureReason or FailureReasons goes to
  // `causes`.
  template <typename Enum, typename... Values>
    requires std::is_enum_v<Enum>
  FailureReason(Enum reason_code, const Values&... values) : code(reason_code) {
    (add_argument(values), ...);
  }
  FailureReason(const FailureReason&);
  FailureReason(FailureReason&&) noexcept;
  FailureReason& operator=(const FailureReason&);
  FailureReason& operator=(FailureReason&&) noexcept;
  ~FailureReason();

  [[nodiscard]] bool has_code(Code expected) const { return code == expected; }
  bool operator==(const FailureReason& other) const;
  std::strong_ordering operator<=>(const FailureReason& other) const;

  Code code;
  std::vector<Argument> arguments;
  FailureReasons causes;

 private:
  void add_argument(std::int64_t number);
  void add_argument(Time time);
  void add_argument(std::string_view text);
  void add_argument(const std::vector<std::string>& names);
  void add_argument(const FailureReason& cause);
  void add_argument(const FailureReasons& more_causes);
};

}  // namespace zonal
