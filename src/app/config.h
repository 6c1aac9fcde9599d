// Reads .zonal.yaml.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/gate/waiver.h"
#include "simulate/simulation_options.h"

namespace zonal::app {

// Without `path`, these read .zonal.yaml in the working directory, if it exists. Errors name the file and the field.
[[nodiscard]] simulate::SimulationOptions read_config(const std::optional<std::string>& path);
[[nodiscard]] std::vector<Waiver> read_waivers(const std::optional<std::string>& path);

}  // namespace zonal::app
