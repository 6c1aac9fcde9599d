// Creates and deletes many objects at once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "kube/client.h"

namespace zonal::live::lab {

// Returns the API path at which `object` is created. A namespaced object must set metadata.namespace.
[[nodiscard]] std::string get_collection_path(Json object);

// Creates the JSON `objects` concurrently, in no fixed order, then writes each status that the server dropped on
// creation. Returns the objects as stored. Throws ApiError for the first rejected object.
std::vector<std::string> create_objects(kube::Client& client, const std::vector<std::string>& objects);

// Deletes all objects of `kind` in `ns` with a grace period of 0, because only a kubelet can complete a graceful
// deletion.
void delete_collection(kube::Client& client, std::string_view kind, std::string_view ns = {});

inline constexpr const char* kDeleteImmediately = R"({"gracePeriodSeconds":0})";

}  // namespace zonal::live::lab
