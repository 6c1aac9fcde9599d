#include "report/formats.h"

#include <algorithm>

#include "report/check.h"
#include "report/ci/gate.h"
#include "report/drill.h"

namespace zonal::report {
namespace {

// These formats read only a GateView, so each row serves every command that has a gate.
struct CiFormat {
  std::string_view name;
  std::string (*format)(const GateView& view);
};

constexpr CiFormat kCiFormats[] = {{"junit", format_junit}, {"sarif", format_sarif}, {"markdown", format_markdown}};

std::vector<std::string_view> append_ci_formats(std::vector<std::string_view> names) {
  for (const CiFormat& each : kCiFormats) names.push_back(each.name);
  return names;
}

void write_ci_report(const GateView& view, const OutputOptions& options) {
  options.write(std::ranges::find(kCiFormats, options.format, &CiFormat::name)->format(view));
}

}  // namespace

std::vector<std::string_view> get_drill_formats() { return append_ci_formats({"table", "json", "html"}); }
std::vector<std::string_view> get_check_formats() { return append_ci_formats({"table", "json"}); }

void write_report(const app::DrillResponse& response, const OutputOptions& options) {
  if (options.format == "json") return write_drill_json(response, options.write);
  if (options.format == "html") return options.write(format_drill_html(response));
  if (options.format != "table") return write_ci_report(GateView(response), options);
  const auto style = TerminalStyle::detect_for_stdout();
  options.write(format_drill_table(response.result, style, options.lists_all) +
                format_gate_section(response.gate, style));
}

void write_report(const app::CheckResponse& response, const OutputOptions& options) {
  if (options.format == "json") return options.write(format_check_json(response));
  if (options.format != "table") return write_ci_report(GateView(response), options);
  const auto style = TerminalStyle::detect_for_stdout();
  options.write(format_check_table(response.result, style, options.lists_all) +
                format_gate_section(response.gate, style));
}

}  // namespace zonal::report
