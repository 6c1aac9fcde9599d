#include "kube/informer.h"

#include <algorithm>
#include <utility>

namespace zonal::kube {

Informer::Informer(Client& client, std::vector<WatchOptions> watches, InformerOptions options)
    : watches_(std::move(watches)), options_(std::move(options)), unsynced_count_(watches_.size()) {
  threads_.reserve(watches_.size());
  for (std::size_t index = 0; index < watches_.size(); ++index) {
    threads_.emplace_back([this, &client, index](const std::stop_token& stop) {
      try {
        run_watch(client, index, stop);
      } catch (...) {
        if (!options_.on_failure) throw;
        options_.on_failure(std::current_exception());
      }
    });
  }
}

Informer::~Informer() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Informer::run_watch(Client& client, std::size_t index, const std::stop_token& stop) {
  const WatchOptions& handlers = watches_[index];
  WatchOptions watch = handlers;
  watch.on_list_begin = [&] {
    acquire_list_slot(index, stop);
    if (handlers.on_list_begin) handlers.on_list_begin();
  };
  watch.on_list_end = [&] {
    if (handlers.on_list_end) handlers.on_list_end();
    release_list_slot(index);
  };
  watch.on_error = [&](const ApiError& error) {
    release_list_slot(index);
    if (handlers.on_error) handlers.on_error(error);
  };
  bool was_synced = false;
  watch.on_sync_change = [&](bool is_open) {
    if (is_open && !was_synced) --unsynced_count_;
    if (!is_open && was_synced) ++unsynced_count_;
    was_synced = is_open;
    if (handlers.on_sync_change) handlers.on_sync_change(is_open);
  };
  watch_collection(client, watch, stop);
}

void Informer::acquire_list_slot(std::size_t index, const std::stop_token& stop) {
  std::unique_lock lock(list_mutex_);
  list_slot_changed_.wait(lock, stop, [&] {
    return listing_.contains(index) || (listing_.size() < options_.max_concurrent_lists && index <= started_count_);
  });
  listing_.insert(index);
  started_count_ = std::max(started_count_, index + 1);
  list_slot_changed_.notify_all();
}

void Informer::release_list_slot(std::size_t index) {
  const std::scoped_lock lock(list_mutex_);
  listing_.erase(index);
  list_slot_changed_.notify_all();
}

std::string get_object_key(Json object) {
  const Json metadata = object["metadata"];
  std::string key = metadata["namespace"].get_string();
  key.append(key.empty() ? "" : "/").append(metadata["name"].get_view());
  return key;
}

}  // namespace zonal::kube
