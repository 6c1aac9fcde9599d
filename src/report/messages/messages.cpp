#include "report/messages/messages.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/string_format.h"

template <>
struct fmt::formatter<zonal::FailureReason::Argument> {
  std::string_view specification;

  constexpr auto parse(format_parse_context& context) {
    specification = {context.begin(), std::find(context.begin(), context.end(), '}')};
    return context.begin() + specification.size();
  }

  auto format(const zonal::FailureReason::Argument& argument, format_context& context) const {
    return fmt::format_to(context.out(), "{}", std::visit([&](const auto& value) { return to_text(value); }, argument));
  }

  [[nodiscard]] std::string to_text(std::int64_t number) const {
    if (const std::size_t bar = specification.find('|'); bar != std::string_view::npos) {
      return std::string(number == 1 ? specification.substr(0, bar) : specification.substr(bar + 1));
    }
    return specification.empty() ? std::to_string(number) : zonal::format_count(number, specification);
  }
  [[nodiscard]] std::string to_text(const std::vector<std::string>& names) const {
    if (specification == "all") return zonal::format_list(names, names.size());
    return specification.empty() ? zonal::format_list(names) : to_text(std::ssize(names));
  }
  [[nodiscard]] static std::string to_text(zonal::Time time) { return zonal::format_time(time); }
  [[nodiscard]] static std::string to_text(const std::string& text) { return text; }
};

namespace zonal::report {

std::string format_reason(const FailureReason& reason) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const FailureReason::Argument& argument : reason.arguments) arguments.push_back(std::cref(argument));
  const std::string causes = format_reasons(reason.causes);
  arguments.push_back(fmt::arg("causes", causes));
  arguments.push_back(fmt::arg("after_colon", causes.empty() ? "" : ": " + causes));
  return fmt::vformat(std::visit([](auto code) { return get_template(code); }, reason.code), arguments);
}

std::string format_reasons(std::span<const FailureReason> reasons) {
  std::string text;
  for (const FailureReason& reason : reasons) text.append(text.empty() ? "" : "; ").append(format_reason(reason));
  return text;
}

std::vector<std::string> format_each_reason(std::span<const FailureReason> reasons) {
  std::vector<std::string> texts(reasons.size());
  std::ranges::transform(reasons, texts.begin(), format_reason);
  return texts;
}

}  // namespace zonal::report
