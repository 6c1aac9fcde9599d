// The functions of placement.cpp that only the pod and template decoders use.
#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "base/json.h"

namespace zonal::api {

inline constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";

[[nodiscard]] NodeAffinity decode_node_affinity(Json affinity, std::vector<std::string>& rejected);

// Validates a pod template. The API server adds each of a new pod's matchLabelKeys to the selector, and then rejects
// the pod if the selector has that key twice.
void validate_label_keys(Json json, const Labels& labels, PodSpec& spec);

}  // namespace zonal::api
