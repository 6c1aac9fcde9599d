#include "model/failure_reason.h"

#include <tuple>

namespace zonal {

// These are out of line, so that each user does not instantiate the variant's members.
FailureReason::FailureReason(const FailureReason&) = default;
FailureReason::FailureReason(FailureReason&&) noexcept = default;
FailureReason& FailureReason::operator=(const FailureReason&) = default;
FailureReason& FailureReason::operator=(FailureReason&&) noexcept = default;
FailureReason::~FailureReason() = default;
bool FailureReason::operator==(const FailureReason& other) const = default;

std::strong_ordering FailureReason::operator<=>(const FailureReason& other) const {
  return std::tie(code, arguments, causes) <=> std::tie(other.code, other.arguments, other.causes);
}

void FailureReason::add_argument(std::int64_t number) { arguments.emplace_back(number); }
void FailureReason::add_argument(Time time) { arguments.emplace_back(time); }
void FailureReason::add_argument(std::string_view text) { arguments.emplace_back(std::string(text)); }
void FailureReason::add_argument(const std::vector<std::string>& names) { arguments.emplace_back(names); }
void FailureReason::add_argument(const FailureReason& cause) { causes.push_back(cause); }
void FailureReason::add_argument(const FailureReasons& more_causes) { causes.append_range(more_causes); }

}  // namespace zonal
