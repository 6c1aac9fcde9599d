// Recognises datastores by their container images.
#pragma once

#include <optional>
#include <string_view>

#include "api/pod.h"

namespace zonal::advise {

// The product's name, such as "PostgreSQL", if one of the pod's containers runs a datastore's server.
[[nodiscard]] std::optional<std::string_view> find_datastore(const api::PodSpec& spec);

}  // namespace zonal::advise
