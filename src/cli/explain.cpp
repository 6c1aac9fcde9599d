#include "app/simulation.h"
#include "base/error.h"
#include "cli/inputs.h"
#include "report/messages/messages.h"
#include "report/placement.h"

namespace zonal::cli {
namespace {

ExitStatus run_explain(const Arguments& arguments) try {
  const std::string format = arguments.get_choice("--output", {"table", "json"});
  const advise::ExplainResult result = execute_explain(read_request(arguments), arguments.get_string("name"));
  print_output(format == "json" ? report::format_explain_json(result)
                                : format_explain_table(result, report::TerminalStyle::detect_for_stdout()));
  return app::get_exit_status(result);
} catch (const advise::PodRejectedError& error) {
  throw api::InputError(report::format_reason(error.reason));
}

Command describe_explain() {
  const std::vector<Flag> command_flags{
      {"name", "NS/POD", "A pod, or a workload such as deploy/web", Flag::Arity::kOne, true}, make_output_flag()};
  return {.name = "explain",
          .help_order = 20,
          .summary = "Why is this pod Pending, or where would it go?",
          .examples =
              "  zonal explain shop/web-7d4b9-x2x8q         Every rule that keeps a Pending pod off each node\n"
              "  zonal explain shop/db-0                    Whether a running pod would come back if restarted\n"
              "  zonal explain deploy/web -f cluster.json   Its Pending pod, or where one more replica would go",
          .flags = command_flags + get_input_flags() + get_simulation_flags(),
          .run = run_explain};
}

const CommandRegistration kExplainCommand(describe_explain);

}  // namespace
}  // namespace zonal::cli
