// The sentence for each FailureReason. Each file in this directory maps one enum of codes to fmt templates, in which:
//
//   {0}          is an argument: a number, a text, a time such as "6m5s", or a list such as "a, b, c and 4 more"
//   {0:pod}      is a number with a noun: "1 pod", "3 pods"
//   {0:is|are}   is the first text if the argument is 1, true, or a list of one name, and otherwise the second
//   {0:all}      is a whole list
//   {causes}     is the nested reasons, joined by semicolons
//   {after_colon} is a colon and {causes}, or nothing if there are none
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/failure_reason.h"

namespace zonal::report {

[[nodiscard]] std::string format_reason(const FailureReason& reason);
[[nodiscard]] std::string format_reasons(std::span<const FailureReason> reasons);  // Joined by semicolons.
[[nodiscard]] std::vector<std::string> format_each_reason(std::span<const FailureReason> reasons);

[[nodiscard]] std::string_view get_template(ControlPlaneReason code);
[[nodiscard]] std::string_view get_template(OutageReason code);
[[nodiscard]] std::string_view get_template(Assumption code);
[[nodiscard]] std::string_view get_template(CheckReason code);
[[nodiscard]] std::string_view get_template(FixReason code);

}  // namespace zonal::report
