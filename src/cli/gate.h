// The flags of the commands that have a gate.
#pragma once

#include <vector>

#include "app/gate/gate.h"
#include "cli/command.h"

namespace zonal::cli {

[[nodiscard]] std::vector<Flag> get_gate_flags();
[[nodiscard]] app::GateOptions read_gate_options(const Arguments& arguments);

// Logs the baseline that was written, if any, and returns the exit status.
[[nodiscard]] ExitStatus finish_gate(const app::GateOptions& options, const app::GateResult& gate);

}  // namespace zonal::cli
