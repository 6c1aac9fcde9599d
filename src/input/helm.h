// Detects unrendered Helm templates, and strips the text that Helm prints around manifests.
#pragma once

#include <string_view>

#include "input/input_stream.h"

namespace zonal::input {

inline constexpr std::string_view kUnrenderedTemplate =
    "this is an unrendered template; render it first, as in: helm template ./chart | zonal drill -f -";

// Searches for Helm-specific keywords, since rendered manifests may contain Prometheus or Grafana {{ }} expressions.
[[nodiscard]] bool has_template_actions(std::string_view text);

// If `source` is the output of `helm install --dry-run` or `helm get all`, replaces non-manifest lines with empty
// lines.
void strip_release_report(InputStream& source);

}  // namespace zonal::input
