// The flags that most commands share, and their conversion to a request.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/request.h"
#include "cli/command.h"
#include "model/verdict.h"

namespace zonal::cli {

[[nodiscard]] std::vector<Flag> get_input_flags();  // -f, -n, --live and the connection flags.
[[nodiscard]] std::vector<Flag> get_synthetic_cluster_flags();
[[nodiscard]] std::vector<Flag> get_simulation_flags();  // --seed, --config and the synthetic cluster flags.
[[nodiscard]] std::vector<Flag> get_timing_flags();      // Controller timers and --recover-within.
[[nodiscard]] std::vector<Flag> get_run_flags();         // --runs, --after, --scale-up and --threads.
// -o. The first of `formats` is the default.
[[nodiscard]] Flag make_output_flag(const std::vector<std::string_view>& formats = {"table", "json"});

// A flag that the command does not have takes its default.
[[nodiscard]] app::Request read_request(const Arguments& arguments);
// For a derived request. Do not write Derived{read_request(...), ...}: if a later initializer throws, GCC 16 destroys
// the base twice.
inline void read_request(const Arguments& arguments, app::Request& request) { request = read_request(arguments); }
[[nodiscard]] simulate::SimulationOptions read_simulation_options(
    const Arguments& arguments);  // Flags override .zonal.yaml.
[[nodiscard]] std::optional<std::string> read_config_path(const Arguments& arguments);
[[nodiscard]] std::optional<double> read_max_load(const Arguments& arguments);
// Reads --fail-on. With `are_fixable`, only the verdicts that `zonal fix` can fix are allowed.
[[nodiscard]] VerdictSet read_failing_verdicts(const Arguments& arguments, bool are_fixable);

}  // namespace zonal::cli
