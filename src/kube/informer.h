// Lists and watches several collections in the background, each on its own thread, until it is destroyed.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "kube/watch.h"

namespace zonal::kube {

struct InformerOptions {
  std::size_t max_concurrent_lists = SIZE_MAX;  // Bounds the memory for pages.
  // Called when a handler throws, which ends that watch. If it is not set, the exception terminates the program.
  std::function<void(const std::exception_ptr&)> on_failure;
};

class Informer {
 public:
  // The initial lists start in the order of `watches`.
  Informer(Client& client, std::vector<WatchOptions> watches, InformerOptions options = {});
  ~Informer();  // Waits for running handlers, so the caller must not hold a mutex that they lock.

  // True if every collection is listed and its watch is open. It is updated before `on_sync_change` is called.
  [[nodiscard]] bool is_synced() const { return unsynced_count_ == 0; }

 private:
  void run_watch(Client& client, std::size_t index, const std::stop_token& stop);
  void acquire_list_slot(std::size_t index, const std::stop_token& stop);
  void release_list_slot(std::size_t index);

  const std::vector<WatchOptions> watches_;
  const InformerOptions options_;
  std::atomic<std::size_t> unsynced_count_;

  std::mutex list_mutex_;
  std::condition_variable_any list_slot_changed_;
  std::set<std::size_t> listing_;  // Indexes into `watches_`.
  std::size_t started_count_ = 0;

  std::vector<std::jthread> threads_;
};

// "namespace/name", or the name of a cluster-scoped object.
[[nodiscard]] std::string get_object_key(Json object);

template <typename State>
using ObjectMap = std::map<std::string, State, std::less<>>;

// Returns a watch that keeps one entry in `states` for each object of `kind`. It calls `update(object, state)` with
// `mutex` held.
template <typename State, typename Update>
[[nodiscard]] WatchOptions make_store_watch(std::string_view kind, std::mutex& mutex, ObjectMap<State>& states,
                                            Update update) {
  const auto on_change = [&mutex, &states, update](WatchEventType change, Json object) {
    const std::scoped_lock lock(mutex);
    if (change == WatchEventType::kDeleted) {
      states.erase(get_object_key(object));
    } else {
      update(object, states[get_object_key(object)]);
    }
  };
  const auto on_list_begin = [&mutex, &states] {
    const std::scoped_lock lock(mutex);
    states.clear();
  };
  return {.path = get_resource(kind).get_path(), .on_change = on_change, .on_list_begin = on_list_begin};
}

}  // namespace zonal::kube
