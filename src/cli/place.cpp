#include "app/simulation.h"
#include "cli/inputs.h"
#include "report/placement.h"

namespace zonal::cli {
namespace {

ExitStatus run_place(const Arguments& arguments) {
  const std::string format = arguments.get_choice("--output", {"table", "json"});
  const advise::PlacementResult placement = execute_place(read_request(arguments), arguments.get_string("--fill"));
  print_output(format == "json" ? report::format_place_json(placement)
                                : format_place_table(placement, report::TerminalStyle::detect_for_stdout(),
                                                     arguments.is_enabled("--all")));

  return app::get_exit_status(placement);
}

Command describe_place() {
  const std::vector<Flag> command_flags{
      {"--fill", "WORKLOAD", "Then add replicas until one does not fit, evicting nothing"},
      {"--all", "", "List every workload in the table", Flag::Arity::kNoValue},
      make_output_flag()};
  return {.name = "place",
          .help_order = 30,
          .summary = "Where are the pending pods and these manifests scheduled?",
          .examples =
              "  zonal place --live -f web.yaml     Where a manifest's pods would run in the current cluster\n"
              "  zonal place --fill deploy/web      How many more replicas fit, and what runs out",
          .flags = get_input_flags() + command_flags + get_simulation_flags(),
          .run = run_place};
}

const CommandRegistration kPlaceCommand(describe_place);

}  // namespace
}  // namespace zonal::cli
