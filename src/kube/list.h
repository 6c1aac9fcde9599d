// Lists a collection with pagination.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "kube/client.h"

namespace zonal::kube {

struct ListOptions {
  std::string path;  // A Resource path, optionally with selectors from append_query().
  // `item` is valid only during the call. Items of built-in kinds have no apiVersion or kind.
  std::function<void(Json item)> on_item;
  // Called when the resourceVersion has expired and the list restarts. The caller must discard the items received so
  // far.
  std::function<void()> on_restart;
  int page_size = 500;
  std::stop_token stop;
};

// Returns the resourceVersion of the list. Throws an ApiError unless every page was received.
std::string list_collection(Client& client, const ListOptions& options);

}  // namespace zonal::kube
