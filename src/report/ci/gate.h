// Formats a gate's result for CI systems and for terminal output.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "app/check.h"
#include "app/drill.h"
#include "base/json_writer.h"
#include "report/table/terminal.h"

namespace zonal::report {

// What the CI formats show, for either command. It refers to the response.
class GateView {
 public:
  explicit GateView(const app::DrillResponse& response);
  explicit GateView(const app::CheckResponse& response);

  [[nodiscard]] std::vector<std::string> format_evidence(
      const app::GateEntry& entry) const;                                        // A line for each finding.
  [[nodiscard]] const std::string* find_fix(const app::GateEntry& entry) const;  // The summary of a simulated fix.
  [[nodiscard]] std::string_view get_advice(const app::GateEntry& entry) const;  // The fix, or else the rule's remedy.
  // Returns the evidence, the advice and the suppression state, on separate lines.
  [[nodiscard]] std::string format_details(const app::GateEntry& entry) const;

  const app::GateResult& gate;
  std::string headline;
  std::vector<std::string> objects;  // The keys of all evaluated objects, with or without a finding.
  std::vector<std::string> assumptions;

 private:
  const assess::DrillResult* drill_ = nullptr;
  std::map<ObjectRef, std::string> fixes_;
};

[[nodiscard]] std::string format_junit(const GateView& view);
[[nodiscard]] std::string format_sarif(const GateView& view);  // Paths are relative to the working directory.
[[nodiscard]] std::string format_markdown(const GateView& view);

// Writes the member `gate` into an open JSON object.
void write_gate(JsonWriter& json, const app::GateResult& gate);
// Writes the members `file` and `line`, if they are known.
void write_source_location(JsonWriter& json, const Origin& origin);

// Returns the section that follows a table; empty unless a baseline or a waiver applies.
[[nodiscard]] std::string format_gate_section(const app::GateResult& gate, const TerminalStyle& style);
// Such as "The gate fails: 1 new finding, 3 in the baseline and 1 waived." Empty unless a baseline or a waiver applies.
[[nodiscard]] std::string format_gate_summary(const app::GateResult& gate);
// Such as "Waived until 2027-03-31: it moves in March". Empty for a new finding that never had a waiver.
[[nodiscard]] std::string format_suppression(const app::GateEntry& entry);

// Empty for an object that was not read from a file. An API server's address is omitted, because reports are shared.
[[nodiscard]] std::string_view get_source_file(const Origin& origin);
[[nodiscard]] std::string format_source_location(const Origin& origin);  // "file:line", or empty.

}  // namespace zonal::report
