// The allowlist of fields in a snapshot: those that affect zonal's results, plus those that an API server requires to
// accept the object in a lab. Unlisted fields are dropped, so a new field cannot leak a secret.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace zonal::kube {

// Returns the allowed fields of `object` as compact JSON. `api_version` and `kind` are parameters because list items
// omit them.
[[nodiscard]] std::string filter_allowed_fields(Json object, std::string_view api_version, std::string_view kind);

}  // namespace zonal::kube
