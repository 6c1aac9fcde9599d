// zonal rollout, zonal scale and zonal drain, which differ only in their ScenarioStep.
#include "report/operation.h"
#include "app/simulation.h"
#include "base/error.h"
#include "cli/inputs.h"

namespace zonal::cli {
namespace {

using simulate::ScenarioStep;
using Arity = Flag::Arity;

ExitStatus run_operation_command(ScenarioStep::Kind kind, const Arguments& arguments) {
  const bool is_json = arguments.get_choice("--output", {"table", "json"}) == "json";
  app::OperationRequest request;
  read_request(arguments, request);
  request.kind = kind;
  request.workload = arguments.get_string("workload");
  request.replicas = static_cast<int>(arguments.get_integer("--replicas", 0, 1'000'000).value_or(0));
  request.zones = arguments.get_values("--zone");
  request.domain_label = arguments.get_string("--by");
  request.nodes = arguments.get_values("nodes");
  request.nodes.append_range(arguments.get_values("--node"));
  if (kind == ScenarioStep::Kind::kDrain && request.nodes.empty() && request.zones.empty()) {
    throw api::InputError("name the nodes to drain, or a zone with --zone");
  }
  const assess::OperationResult result = execute_operation(request);
  print_output(is_json ? report::format_operation_json(result)
                       : format_operation_table(result, report::TerminalStyle::detect_for_stdout(),
                                                arguments.is_enabled("--all")));
  return app::get_exit_status(result);
}

Command make_operation_command(ScenarioStep::Kind kind, Command command) {
  command.flags = command.flags + get_input_flags() +
                  std::vector<Flag>{{"--all", "", "List every workload and outcome in the table", Arity::kNoValue},
                                    make_output_flag()} +
                  get_run_flags() + get_simulation_flags() + get_timing_flags();
  command.run = [kind](const Arguments& arguments) { return run_operation_command(kind, arguments); };
  return command;
}

Flag make_workload_argument() {
  return {"workload", "WORKLOAD", "Such as deploy/web, shop/web or Deployment/shop/web", Arity::kOne, true};
}

Command describe_rollout() {
  return make_operation_command(
      ScenarioStep::Kind::kRollout,
      {.name = "rollout",
       .help_order = 40,
       .summary = "Does a restart or a changed template roll out, and how skewed does it end?",
       .examples = "  zonal rollout deploy/web                             A restart, in simulation\n"
                   "  zonal rollout deploy/web --live -f web.yaml          The change in a manifest\n"
                   "  zonal rollout deploy/web --after shift=eu-west-1a    During a zonal shift",
       .flags = {make_workload_argument()}});
}

Command describe_scale() {
  return make_operation_command(
      ScenarioStep::Kind::kScale,
      {.name = "scale",
       .help_order = 41,
       .summary = "Does a new replica count fit, and how skewed does it end?",
       .examples = "  zonal scale deploy/web --replicas 3",
       .flags = {make_workload_argument(), {"--replicas", "N", "The new count", Arity::kOne, true}}});
}

Command describe_drain() {
  return make_operation_command(
      ScenarioStep::Kind::kDrain,
      {.name = "drain",
       .help_order = 42,
       .summary = "Does a drain of nodes or a zone finish, within the budgets?",
       .examples = "  zonal drain node-1 node-2\n"
                   "  zonal drain --zone eu-west-1a",
       .flags = {{"nodes", "NODE", "The nodes to drain", Arity::kMany},
                 {"--node", "NODE", "The same; repeatable", Arity::kMany},
                 {"--zone", "ZONE", "Drain every node of this zone; repeatable", Arity::kMany},
                 {"--by", "LABEL", "Take --zone as a value of this node label, such as a pool's"}}});
}

const CommandRegistration registrations[] = {CommandRegistration(describe_rollout), CommandRegistration(describe_scale),
                                             CommandRegistration(describe_drain)};

}  // namespace
}  // namespace zonal::cli
