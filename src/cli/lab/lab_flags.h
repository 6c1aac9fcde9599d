// The flags and input handling that `lab up` and `lab verify` share.
#pragma once

#include <string_view>
#include <vector>

#include "cli/command.h"
#include "live/lab/lab.h"

namespace zonal::cli {

[[nodiscard]] std::vector<Flag> get_lab_flags(int default_speed);
[[nodiscard]] live::lab::LabOptions read_lab_options(const Arguments& arguments, int default_speed);

// Reads the -f files, merged into a snapshot of the current cluster if --live is set. Adds a synthetic cluster if there
// are no Nodes.
[[nodiscard]] live::lab::Manifests read_manifests(const Arguments& arguments);

void log_message(std::string_view message);  // Writes to stderr.

}  // namespace zonal::cli
