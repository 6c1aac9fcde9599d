// JSON merge patches (RFC 7386), applied locally.
#pragma once

#include <string>
#include <string_view>

namespace zonal::kube {

// Both arguments must be valid JSON. A null in `patch` removes the field, but still creates its missing parents.
[[nodiscard]] std::string apply_merge_patch(std::string_view object, std::string_view patch);

}  // namespace zonal::kube
