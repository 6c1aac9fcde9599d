#include "cli/gate.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/string_format.h"
#include "cli/inputs.h"

namespace zonal::cli {

std::vector<Flag> get_gate_flags() {
  return {{"--baseline", "FILE", "Fail only on findings that are not in this baseline, or earlier -o json report"},
          {"--write-baseline", "FILE", "Accept the present findings, and save them as a baseline"}};
}

app::GateOptions read_gate_options(const Arguments& arguments) {
  app::GateOptions options{read_config_path(arguments), {}, arguments.has_value("--write-baseline")};
  if (arguments.has_value("--baseline") && options.writes_baseline) {
    throw api::InputError("--baseline cannot be used with --write-baseline, which accepts every finding");
  }
  const std::string_view flag = options.writes_baseline ? "--write-baseline" : "--baseline";
  if (arguments.has_value(flag)) options.baseline_path = arguments.get_string(flag);
  if (options.baseline_path == "-") throw api::InputError(fmt::format("{} needs the name of a file", flag));
  return options;
}

ExitStatus finish_gate(const app::GateOptions& options, const app::GateResult& gate) {
  if (options.writes_baseline) {
    fmt::print(stderr, "zonal: saved {} in {}\n",
               format_count(gate.count_entries(app::SuppressionState::kKnown), "finding"),
               escape_for_terminal(*options.baseline_path));
  }
  return gate.get_exit_status();
}

}  // namespace zonal::cli
