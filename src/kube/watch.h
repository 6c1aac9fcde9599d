// Lists a collection and then watches it until stopped, across server restarts.
#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/json.h"
#include "kube/client.h"

namespace zonal::kube {

enum class WatchEventType : std::uint8_t { kListed, kAdded, kModified, kDeleted };

// Only `path` and `on_change` are required. The handlers run on the thread that called watch_collection().
struct WatchOptions {
  std::string path;  // A Resource path, optionally with selectors from append_query().
  // `object` is valid only during the call. Listed objects of built-in kinds have no apiVersion or kind.
  std::function<void(WatchEventType, Json object)> on_change;
  // Called when a list begins: initially, and whenever events were missed. May be called again before `on_list_end`.
  std::function<void()> on_list_begin;
  // Called when the list is complete. Any previously known object that the list did not contain has been deleted.
  std::function<void()> on_list_end;
  // Called when a request fails. The request is retried with a backoff from 0.1 s to 10 s.
  std::function<void(const ApiError&)> on_error;
  // Called with true when the watch opens, and with false after a failure or an expired resourceVersion.
  std::function<void(bool)> on_sync_change;
  int page_size = 500;
};

// Returns when `stop` is requested, or earlier if a handler throws.
void watch_collection(Client& client, const WatchOptions& options, const std::stop_token& stop);

// Sleeps for `duration` or until `stop` is requested. Returns false if stopped.
bool sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop);

}  // namespace zonal::kube
