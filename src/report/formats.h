// The output formats of the commands that have a gate.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "app/check.h"
#include "app/drill.h"

namespace zonal::report {

struct OutputOptions {
  std::string_view format;  // One of the command's formats.
  bool lists_all = false;
  std::function<void(std::string_view)> write;  // Receives successive chunks.
};

// The first format is the default.
[[nodiscard]] std::vector<std::string_view> get_drill_formats();
[[nodiscard]] std::vector<std::string_view> get_check_formats();

void write_report(const app::DrillResponse& response, const OutputOptions& options);
void write_report(const app::CheckResponse& response, const OutputOptions& options);

}  // namespace zonal::report
