// Shell completion. The scripts that `zonal completion` prints call the program for candidates, so they never become
// outdated.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace zonal::cli {

inline constexpr std::string_view kCompleteSubcommand = "__complete";

// Returns the completions of the last of `words`, in kubectl's plugin format: one candidate per line, with its
// description after a tab, then ":0" to allow file name completion or ":4" to disable it.
[[nodiscard]] std::string list_completions(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace zonal::cli
