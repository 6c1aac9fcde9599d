#include "report/format_helpers.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/string_format.h"

namespace zonal::report {

std::string format_short_name(const ObjectRef& identity) {
  constexpr std::pair<std::string_view, std::string_view> kShortKindNames[] = {
      {"Deployment", "deploy"}, {"StatefulSet", "sts"}, {"DaemonSet", "ds"},
      {"ReplicaSet", "rs"},     {"Job", "job"},         {"Pod", "pod"}};
  const auto* found = std::ranges::find(kShortKindNames, identity.kind, [](const auto& each) { return each.first; });
  return std::string(found == std::end(kShortKindNames) ? identity.kind : found->second) + "/" + identity.ns + "/" +
         identity.name;
}

std::string format_paragraph(const TerminalStyle& style, TextStyle text_style, std::string_view text) {
  std::string lines = wrap_text(text);
  lines.pop_back();
  return style.colorize(text_style, lines) + "\n";
}

void write_text_or_null(JsonWriter& json, std::string_view key, const std::string& text) {
  text.empty() ? json.write_field(key, std::nullopt) : json.write_field(key, text);
}

std::string format_ready_counts(const ReadySummary& summary) {
  return fmt::format("{} > {} > {}", summary.ready_before, summary.ready_min, summary.ready_after);
}

TextStyle get_verdict_style(Verdict verdict) {
  return get_properties(verdict).is_failure ? TextStyle::kBad
         : verdict == Verdict::kRecovers    ? TextStyle::kGood
                                            : TextStyle::kWarning;
}

double round_share(double share) { return std::round(share * 1e4) / 1e4; }

std::string to_single_line(std::string_view text) {
  std::string line = escape_for_terminal(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

}  // namespace zonal::report
