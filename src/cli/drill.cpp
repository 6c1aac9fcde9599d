// zonal drill
#include <algorithm>

#include "base/error.h"
#include "cli/gate.h"
#include "cli/inputs.h"
#include "report/formats.h"

namespace zonal::cli {
namespace {

using Arity = Flag::Arity;

app::FixSearch read_fix_search(const Arguments& arguments, std::string_view format) {
  const auto flags = {"--zone", "--node", "--each-node", "--by", "--mode", "--delete-after", "--horizon"};
  // Fixes are validated only against the default drill.
  const bool is_supported = format != "table" && format != "json" &&
                            std::ranges::none_of(flags, [&](const char* flag) { return arguments.has_value(flag); });
  if (!arguments.is_enabled("--fixes")) {
    return is_supported && format == "html" && !arguments.has_value("--fixes") ? app::FixSearch::kIfSmall
                                                                               : app::FixSearch::kNever;
  }
  if (is_supported) return app::FixSearch::kAlways;
  throw api::InputError(
      "--fixes is for a drill of each zone in both modes, with -o html, markdown, sarif or junit; see zonal fix");
}

app::DrillRequest read_drill_request(const Arguments& arguments, std::string_view format) {
  app::DrillRequest request;
  read_request(arguments, request);
  request.zones = arguments.get_values("--zone");
  request.nodes = arguments.get_values("--node");
  request.domain_label = arguments.get_string("--by");
  request.fails_each_node = arguments.is_enabled("--each-node");
  request.failing = read_failing_verdicts(arguments, /*are_fixable=*/false);
  request.fix_search = read_fix_search(arguments, format);
  request.gate = read_gate_options(arguments);
  if (request.fails_each_node && (!request.zones.empty() || !request.nodes.empty() || arguments.has_value("--by"))) {
    throw api::InputError("--each-node cannot be used with --zone, --node or --by");
  }
  if (arguments.has_value("--mode")) {
    const auto& names = simulate::kModeNames;
    const std::string mode = arguments.get_choice("--mode", {names.begin(), names.end()});
    request.options.modes = {static_cast<simulate::FailureMode>(std::ranges::find(names, mode) - names.begin())};
  }
  request.options.outage = {
      .delete_after = arguments.get_duration("--delete-after").value_or(simulate::kDefaultDeleteAfter),
      .horizon = arguments.get_duration("--horizon"),
      .scales_up = request.runs.scales_up,
      .detail_level = format == "table" ? assess::DetailLevel::kCauses : assess::DetailLevel::kAll,
      .lists_broken = !request.fails_each_node,
      .keeps_details = format == "html"};
  return request;
}

ExitStatus run_drill(const Arguments& arguments) {
  const std::string format = arguments.get_choice("--output", report::get_drill_formats());
  const app::DrillRequest request = read_drill_request(arguments, format);
  const app::DrillResponse response = execute_drill(request);
  report::write_report(response, {format, arguments.is_enabled("--all"), print_output});
  return finish_gate(request.gate, response.gate);
}

Command describe_drill() {
  const std::vector<Flag> command_flags{
      {"--zone", "ZONE", "Fail this zone; repeatable, and all that are named fail together. Default: each in turn",
       Arity::kMany},
      {"--node", "NODE", "Fail this node; repeatable", Arity::kMany},
      {"--each-node", "", "Fail each node in turn", Arity::kNoValue},
      {"--by", "LABEL", "Take failure domains from this node label instead of the zone"},
      {.names = "--mode",
       .value_name = "MODE",
       .help = "unreachable (Nodes stay), deleted (the cloud deletes them) or shift. Default: the first two",
       .choices = {simulate::kModeNames.begin(), simulate::kModeNames.end()}},
      {"--delete-after", "TIME", "When the cloud deletes the Nodes (default 60s)"},
      {"--horizon", "TIME", "Stop the simulation at this time. Default: when no events remain"},
      {"--fail-on", "LIST", "Verdicts that give exit status 1 (default down,stuck)"},
      {"--fixes", "", "Put a simulated fix beside each finding. Default: with -o html, up to 2,000 pods",
       Arity::kNoValue},
      {"--all", "", "List every finding in the table", Arity::kNoValue},
      make_output_flag(report::get_drill_formats())};
  return {.name = "drill",
          .help_order = 10,
          .summary = "What breaks, for how long and why, if a zone or node fails?",
          .examples =
              "  zonal drill                                  Fail each zone of the current cluster, in simulation\n"
              "  helm template ./chart | zonal drill -f -     The same for a chart, on a synthetic cluster\n"
              "  zonal drill -f cluster.json -f change.yaml   Merge a change into a snapshot first\n"
              "  zonal drill -o html > report.html            A self-contained HTML report\n"
              "  zonal drill --after outage=eu-west-1a        One zone fails and returns, then each fails",
          .flags = get_input_flags() + command_flags + get_gate_flags() + get_run_flags() + get_simulation_flags() +
                   get_timing_flags(),
          .run = run_drill};
}

const CommandRegistration kDrillCommand(describe_drill);

}  // namespace
}  // namespace zonal::cli
