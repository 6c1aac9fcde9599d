// Passes each change of the kinds that scheduling reads to a SchedulerMode.
#pragma once

#include <exception>
#include <vector>

#include "kube/informer.h"
#include "live/scheduler/cache/cache.h"
#include "live/scheduler/metrics/metrics_server.h"
#include "live/scheduler/scheduler_mode.h"

namespace zonal::live::scheduler {

// Destroy it without holding `loop_state.mutex`. Its functions require that mutex.
class CacheUpdater {
 public:
  CacheUpdater(kube::Client& client, api::Pool& pool, EventLoopState& loop_state, SchedulerCache& cache,
               SchedulerMode& mode, MetricsSink& metrics_sink);

  // Whether every watch is established. No pod is scheduled while the cache may be stale.
  [[nodiscard]] bool is_synced() const { return informer_.is_synced(); }
  void refresh_cache();  // Rethrows any exception that terminated a watch.

 private:
  std::vector<kube::WatchOptions> make_watches();
  kube::WatchOptions make_watch(WatchedKind kind);
  void end_list(WatchedKind kind);

  api::Pool& pool_;
  EventLoopState& loop_state_;
  SchedulerCache& cache_;
  SchedulerMode& mode_;
  MetricsSink& metrics_sink_;
  std::exception_ptr failure_;
  kube::Informer informer_;
};

}  // namespace zonal::live::scheduler
