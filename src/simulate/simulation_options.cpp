#include "simulate/simulation_options.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

namespace zonal::simulate {

bool matches_workload_pattern(std::string_view pattern, std::string_view kind, std::string_view ns,
                              std::string_view name) {
  const auto slashes = std::ranges::count(pattern, '/');
  const std::string key = slashes == 0   ? std::string(name)
                          : slashes == 1 ? fmt::format("{}/{}", ns, name)
                                         : fmt::format("{}/{}/{}", kind, ns, name);
  return fnmatch(std::string(pattern).c_str(), key.c_str(), FNM_PATHNAME | FNM_CASEFOLD) == 0;
}

}  // namespace zonal::simulate
