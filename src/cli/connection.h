// The flags that select a cluster, with the same names as in kubectl.
#pragma once

#include <vector>

#include "cli/command.h"
#include "kube/config.h"

namespace zonal::cli {

[[nodiscard]] std::vector<Flag> get_connection_flags();
[[nodiscard]] kube::ConnectOptions read_connect_options(const Arguments& arguments);

}  // namespace zonal::cli
