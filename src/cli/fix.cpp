// zonal fix
#include "report/fix.h"

#include <fmt/core.h>

#include "advise/routing/traffic_fix.h"
#include "base/error.h"
#include "base/string_format.h"
#include "cli/inputs.h"
#include "input/atomic_directory.h"
#include "report/assumptions.h"

namespace zonal::cli {
namespace {

using api::InputError;
using Arity = Flag::Arity;

const std::vector<std::string_view> kFixFormats{"table", "json", "yaml"};

void validate_flag_combinations(const Arguments& arguments, std::string_view format) {
  const auto reject_flags = [&](std::string_view mode, std::initializer_list<std::string_view> flags) {
    for (const std::string_view flag : flags) {
      if (arguments.is_enabled(mode) && arguments.has_value(flag)) {
        throw InputError(
            fmt::format("{} cannot be used with {}", mode, flag.starts_with('-') ? flag : "a workload's name"));
      }
    }
  };
  reject_flags("--capacity",
               {"--rebalance", "--traffic", "--max-load", "--out", "--fail-on", "--include-affected", "workload"});
  reject_flags("--rebalance", {"--traffic", "--max-load", "--out", "--fail-on", "--include-affected"});
  reject_flags("--traffic", {"--fail-on", "--include-affected", "workload"});
  if (arguments.is_enabled("--rebalance") && format == "yaml")
    throw InputError("--rebalance changes no object, so it has no -o yaml");
  if (arguments.has_value("--out") && arguments.get_string("--out").empty())
    throw InputError("--out: needs a directory");
}

ExitStatus run_capacity_fix(const app::FixRequest& request, std::string_view format) {
  const auto [plan, synthetic_description] = execute_capacity_fix(request);
  print_output(format == "json"   ? report::format_capacity_json(plan)
               : format == "yaml" ? report::format_capacity_yaml(plan)
                                  : report::format_synthetic_cluster_paragraph(synthetic_description) +
                                        format_capacity_table(plan, report::TerminalStyle::detect_for_stdout()));
  return app::select_exit_status(plan.node_count > 0 || !plan.unschedulable.empty(), /*has_unknowns=*/false);
}

ExitStatus run_rebalance_fix(const app::FixRequest& request, std::string_view format) {
  const auto [plan, synthetic_description] = execute_rebalance_fix(request);
  print_output(format == "json" ? report::format_rebalance_json(plan)
                                : report::format_synthetic_cluster_paragraph(synthetic_description) +
                                      format_rebalance_table(plan, report::TerminalStyle::detect_for_stdout()));
  return app::select_exit_status(!plan.workloads.empty(), /*has_unknowns=*/false);
}

void write_output_directory(const Arguments& arguments, const app::FixResponse& response) {
  using enum input::AtomicFileWriter::IfExists;
  const std::string directory = arguments.get_string("--out");
  input::write_directory(directory, report::make_kustomize_files(response, response.can_copy_originals),
                         arguments.is_enabled("--force") ? kReplace : kFail);
  fmt::print(stderr, "Wrote a {} with {} to {}\n",
             response.can_copy_originals ? "kustomization" : "Kustomize component",
             format_count(std::ssize(response.collect_patches()), "change"), escape_for_terminal(directory));
}

ExitStatus run_fix(const Arguments& arguments) {
  const std::string format = arguments.get_choice("--output", kFixFormats);
  validate_flag_combinations(arguments, format);
  app::FixRequest request;
  read_request(arguments, request);
  request.workloads = arguments.get_values("workload");
  request.failing = read_failing_verdicts(arguments, /*are_fixable=*/true);
  request.includes_affected = arguments.is_enabled("--include-affected");
  request.is_routing_only = arguments.is_enabled("--traffic");
  request.max_load = read_max_load(arguments);
  request.needs_whole_objects = format == "yaml";
  if (request.is_routing_only && !request.max_load) request.max_load = advise::kDefaultMaxLoad;
  if (arguments.is_enabled("--capacity")) return run_capacity_fix(request, format);
  if (arguments.is_enabled("--rebalance")) return run_rebalance_fix(request, format);

  const app::FixResponse response = execute_fix(request);
  if (arguments.has_value("--out") && !response.collect_patches().empty()) write_output_directory(arguments, response);
  print_output(format == "json"   ? report::format_fix_json(response)
               : format == "yaml" ? report::format_fix_yaml(response)
                                  : format_fix_table(response, report::TerminalStyle::detect_for_stdout()));
  if (format == "yaml") fmt::print(stderr, "{}", report::format_unfixed_notes(response));
  return response.get_exit_status();
}

Command describe_fix() {
  const std::vector<Flag> command_flags{
      {"workload", "WORKLOAD", "Only these, such as deploy/web. Default: all that fail the drill", Arity::kMany},
      {"--out", "DIR", "Write a patch for each changed object, and a kustomization.yaml"},
      {"--force", "", "Let --out overwrite files", Arity::kNoValue},
      {"--fail-on", "LIST", "Verdicts to fix, of down, stuck, unknown and slow (default down,stuck)"},
      {"--include-affected", "", "Also fix workloads that pass now, but that the fixes would take down",
       Arity::kNoValue},
      {"--capacity", "", "Instead: the fewest nodes to add, by pool and zone", Arity::kNoValue},
      {"--rebalance", "", "Instead: the fewest evictions that restore spread", Arity::kNoValue},
      {"--traffic", "", "Instead: only the routing with the least cross-zone traffic", Arity::kNoValue},
      {"--max-load", "N", "Route every Service anew, with no endpoint above N times the mean (default 1.5)"},
      make_output_flag(kFixFormats)};
  return {.name = "fix",
          .help_order = 70,
          .summary = "What is the smallest change that passes the drill?",
          .examples =
              "  zonal fix -f app.yaml                        Show each fix, what it costs, and its diff\n"
              "  zonal fix -f app.yaml -o yaml > fixed.yaml   Then: zonal drill -f app.yaml -f fixed.yaml\n"
              "  zonal fix -n shop --out patches              Patches for the current cluster; none is applied\n"
              "  zonal fix --capacity                         How many nodes to add, and where\n"
              "  zonal fix --rebalance                        Which pods to evict after a zone returns",
          .flags = get_input_flags() + command_flags + get_run_flags() + get_simulation_flags() + get_timing_flags(),
          .run = run_fix};
}

const CommandRegistration kFixCommand(describe_fix);

}  // namespace
}  // namespace zonal::cli
