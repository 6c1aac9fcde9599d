// The assumptions section that ends every simulation report.
#pragma once

#include <cmath>
#include <string>

#include "assess/assumptions.h"
#include "base/json_writer.h"
#include "report/table/terminal.h"

namespace zonal::report {

[[nodiscard]] std::string format_assumptions(const assess::Assumptions& assumptions, const TerminalStyle& style);
// Writes two members into an open JSON object.
void write_assumptions(JsonWriter& json, const assess::Assumptions& assumptions);

// Formats `description` of the synthetic cluster as a sentence or a wrapped paragraph; empty if `description` is empty.
[[nodiscard]] std::string format_synthetic_cluster_sentence(const std::string& description);
[[nodiscard]] std::string format_synthetic_cluster_paragraph(const std::string& description);

// Rounds to a tenth of a second.
[[nodiscard]] inline double to_rounded_seconds(Time time) {
  return std::round(static_cast<double>(time.count()) / 100) / 10;
}

}  // namespace zonal::report
