#include "live/scheduler/cache/cache_updater.h"

#include <malloc.h>

#include "live/scheduler/log.h"
#include "live/scheduler/metrics/metrics.h"

namespace zonal::live::scheduler {
namespace {

constexpr int kPageSize = 250;
constexpr std::size_t kMaxConcurrentLists = 3;
constexpr std::size_t kPruneInterval = 4000;

std::string get_watch_path(WatchedKind kind) {
  const std::string path = kube::get_resource(get_name(kind)).get_path();
  return kind == WatchedKind::kPod
             ? kube::append_query(path, "fieldSelector", "status.phase!=Succeeded,status.phase!=Failed")
             : path;
}

}  // namespace

CacheUpdater::CacheUpdater(kube::Client& client, api::Pool& pool, EventLoopState& loop_state, SchedulerCache& cache,
                           SchedulerMode& mode, MetricsSink& metrics_sink)
    : pool_(pool),
      loop_state_(loop_state),
      cache_(cache),
      mode_(mode),
      metrics_sink_(metrics_sink),
      informer_(client, make_watches(),
                {.max_concurrent_lists = kMaxConcurrentLists, .on_failure = [this](const std::exception_ptr& failure) {
                   const std::scoped_lock lock(loop_state_.mutex);
                   failure_ = failure;
                 }}) {}

void CacheUpdater::refresh_cache() {
  if (failure_) std::rethrow_exception(failure_);
  if (!cache_.refresh()) return;
  metrics_sink_.record(metrics::kRebuilds, 1);
  mode_.on_rebuild();
}

std::vector<kube::WatchOptions> CacheUpdater::make_watches() {
  std::vector<kube::WatchOptions> watches(kKindCount);
  for (std::size_t index = 0; index < kKindCount; ++index) watches[index] = make_watch(static_cast<WatchedKind>(index));
  return watches;
}

kube::WatchOptions CacheUpdater::make_watch(WatchedKind kind) {
  auto on_change = [this, kind, listed_count = std::size_t{0}](kube::WatchEventType change, Json object) mutable {
    ObjectUpdate update = read_update(kind, object, change == kube::WatchEventType::kDeleted, pool_);
    update.listed = change == kube::WatchEventType::kListed;
    // Replicas are listed consecutively, so the specs that the pool caches to skip decoding soon become unused.
    if (update.listed && ++listed_count % kPruneInterval == 0) pool_.prune();
    const std::scoped_lock lock(loop_state_.mutex);
    mode_.on_update(update);
    if (is_synced()) loop_state_.schedule_wakeup(mode_.get_next_work_time());
  };
  const auto on_list_begin = [this, kind] {
    const std::scoped_lock lock(loop_state_.mutex);
    cache_.begin_list(kind);
  };
  const auto on_error = [](const kube::ApiError& error) {
    log_warning("a watch failed, and scheduling is paused until it reconnects", {{"error", error.what()}});
  };
  const auto on_sync_change = [this](bool) {
    const std::scoped_lock lock(loop_state_.mutex);
    loop_state_.schedule_wakeup(kImmediately);
  };
  return {.path = get_watch_path(kind),
          .on_change = on_change,
          .on_list_begin = on_list_begin,
          .on_list_end = [this, kind] { end_list(kind); },
          .on_error = on_error,
          .on_sync_change = on_sync_change,
          .page_size = kPageSize};
}

void CacheUpdater::end_list(WatchedKind kind) {
  {
    const std::scoped_lock lock(loop_state_.mutex);
    for (std::string& key : cache_.end_list(kind)) mode_.on_update({.kind = kind, .key = std::move(key)});
    // Refreshes now, so that the next kind is not loaded onto state that this list has invalidated.
    refresh_cache();
  }
  metrics_sink_.record(metrics::kLists, 1, {{"kind", get_name(kind)}});
  ::malloc_trim(0);
}

}  // namespace zonal::live::scheduler
