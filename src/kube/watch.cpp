#include "kube/watch.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

#include "kube/list.h"

namespace zonal::kube {
namespace {

using namespace std::chrono_literals;

constexpr int kGatewayTimeout = 504;

class Reflector {
 public:
  Reflector(Client& client, const WatchOptions& options, std::stop_token stop)
      : client_(client), options_(options), stop_(std::move(stop)) {}

  void run() {
    constexpr auto kInitialDelay = 100ms;
    std::chrono::milliseconds delay = kInitialDelay;
    while (!stop_.stop_requested()) {
      const auto start_time = std::chrono::steady_clock::now();
      try {
        const bool resumes = !version_.empty();
        if (!resumes) list_all();
        watch_once();
        if (version_.empty()) notify_sync_change(false);
        // The server is reachable and only the resourceVersion expired, so reset the backoff.
        if (resumes && version_.empty()) delay = kInitialDelay;
      } catch (const ApiError& error) {
        notify_sync_change(false);
        if (options_.on_error && !stop_.stop_requested()) options_.on_error(error);
      }
      // A watch that ends without error is also delayed, to avoid a tight loop.
      if (std::chrono::steady_clock::now() - start_time > 10s) delay = kInitialDelay;
      sleep_for(delay, stop_);
      delay = std::min<std::chrono::milliseconds>(delay * 3 / 2, 10s);
    }
  }

 private:
  void notify_sync_change(bool is_synced) const {
    if (options_.on_sync_change) options_.on_sync_change(is_synced);
  }

  void list_all() {
    if (options_.on_list_begin) options_.on_list_begin();
    version_ =
        list_collection(client_, {.path = options_.path,
                                  .on_item = [this](Json item) { options_.on_change(WatchEventType::kListed, item); },
                                  .on_restart = options_.on_list_begin,
                                  .page_size = options_.page_size,
                                  .stop = stop_});
    if (options_.on_list_end) options_.on_list_end();
  }

  void watch_once() {
    // Randomized so that watches do not all expire together. The client-side timeout detects a dead connection.
    const std::chrono::seconds watch_timeout(std::uniform_int_distribution(300, 600)(random_));
    std::string path = append_query(options_.path, "watch", "true");
    path = append_query(path, "allowWatchBookmarks", "true");
    path = append_query(path, "resourceVersion", version_);
    path = append_query(path, "timeoutSeconds", std::to_string(watch_timeout.count()));
    std::optional<Response> error_response;
    const auto on_line = [&](std::string_view line) {
      error_response = handle_event(line);
      return !error_response;
    };
    Response response = client_.stream_lines({.path = path, .timeout = watch_timeout + 30s, .stop = stop_}, on_line,
                                             [this] { notify_sync_change(true); });
    if (error_response) response = *std::move(error_response);
    // 410: `version_` is too old. 504: it is too new, because the server was restored from a backup.
    if (response.status == kGone || response.status == kGatewayTimeout) version_.clear();
    if (!response.is_ok() && response.status != kGone) throw ApiError("watch " + options_.path, response);
  }

  // Returns the error that ends the watch, or nullopt if `line` is a normal event.
  std::optional<Response> handle_event(std::string_view line) {
    std::string_view type;
    Json object;
    std::string_view version;
    try {
      const Json event = parser_.parse(line);
      type = event["type"].get_view();
      object = event["object"];
      if (type == "ERROR") return Response{.status = object["code"].get_int32(500), .body = object.dump()};
      version = object["metadata"]["resourceVersion"].get_view();
    } catch (const api::InputError& error) {
      version_.clear();
      return Response{.failure = error.what()};
    }
    if (type == "ADDED") options_.on_change(WatchEventType::kAdded, object);
    if (type == "MODIFIED") options_.on_change(WatchEventType::kModified, object);
    if (type == "DELETED") options_.on_change(WatchEventType::kDeleted, object);
    version_ = version;  // The only content of a BOOKMARK event.
    return std::nullopt;
  }

  Client& client_;
  const WatchOptions& options_;
  std::stop_token stop_;
  std::string version_;  // Empty when a list is needed.
  JsonParser parser_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace

void watch_collection(Client& client, const WatchOptions& options, const std::stop_token& stop) {
  Reflector(client, options, stop).run();
}

bool sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace zonal::kube
