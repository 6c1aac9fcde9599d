// Formatting helpers that the simulation reports share.
#pragma once

#include <string>
#include <string_view>

#include "base/json_writer.h"
#include "cluster/workload.h"
#include "model/finding.h"
#include "report/table/terminal.h"

namespace zonal::report {

[[nodiscard]] std::string format_short_name(const ObjectRef& identity);  // Such as "deploy/shop/web".
[[nodiscard]] std::string format_paragraph(const TerminalStyle& style, TextStyle text_style, std::string_view text);
void write_text_or_null(JsonWriter& json, std::string_view key, const std::string& text);

[[nodiscard]] std::string format_ready_counts(const ReadySummary& summary);  // Such as "3 > 2 > 3".
[[nodiscard]] TextStyle get_verdict_style(Verdict verdict);

// Rounds to four decimal places, for JSON.
[[nodiscard]] double round_share(double share);

// Replaces control characters and newlines.
[[nodiscard]] std::string to_single_line(std::string_view text);

}  // namespace zonal::report
