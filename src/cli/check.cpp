// zonal check
#include <algorithm>

#include "cli/gate.h"
#include "cli/inputs.h"
#include "report/formats.h"

namespace zonal::cli {
namespace {

const std::vector<std::string_view> kThresholds{"warning", "error", "note", "none"};

ExitStatus run_check(const Arguments& arguments) {
  const std::string format = arguments.get_choice("--output", report::get_check_formats());
  const auto* threshold =
      std::ranges::find(kSeverities, arguments.get_choice("--fail-on", kThresholds), &SeverityProperties::name);
  const app::GateOptions gate_options = read_gate_options(arguments);
  const app::CheckResponse response =
      execute_check(read_request(arguments), gate_options,
                    threshold == kSeverities.end() ? std::nullopt : std::optional(threshold->severity));
  report::write_report(response, {format, arguments.is_enabled("--all"), print_output});
  return finish_gate(gate_options, response.gate);
}

Command describe_check() {
  const std::vector<Flag> command_flags{
      {.names = "--fail-on",
       .value_name = "SEVERITY",
       .help = "The lowest severity that gives exit status 1: error, warning (default), note or none",
       .choices = {kThresholds.begin(), kThresholds.end()}},
      {"--all", "", "List every finding in the table", Flag::Arity::kNoValue},
      make_output_flag(report::get_check_formats())};
  return {.name = "check",
          .help_order = 70,
          .summary = "Which zone settings are wrong while everything still looks healthy?",
          .examples =
              "  zonal check                                  Find misconfigurations in the current cluster\n"
              "  helm template ./chart | zonal check -f -     The same for a chart, on a synthetic cluster\n"
              "  zonal check -f cluster.json -f change.yaml   Merge a change into a snapshot first",
          .flags = get_input_flags() + command_flags + get_gate_flags() + get_simulation_flags(),
          .run = run_check};
}

const CommandRegistration kCheckCommand(describe_check);

}  // namespace
}  // namespace zonal::cli
