#include "simulate/run_executor.h"

#include <atomic>
#include <future>
#include <thread>

#include "base/random.h"

namespace zonal::simulate {
namespace {

constexpr std::size_t kSmallClusterPodCount = 2'000;
// If the pod count times the task count is below this value, starting a thread takes longer than the work.
constexpr std::size_t kMinWorkPerThread = 5'000;
// Each thread copies the cluster, so this limits the thread count for large clusters.
constexpr std::size_t kMaxPodsInAllCopies = 450'000;
// A copy of a cluster of this size uses about 100 MB, so each thread must have several tasks to justify it.
constexpr std::size_t kLargeClusterPodCount = 100'000;
constexpr std::size_t kMinTasksPerLargeCopy = 4;

std::size_t count_desired_pods(const SimulatedCluster& simulated_cluster) {
  std::size_t pods = 1;
  for (const cluster::Workload& workload : simulated_cluster.cluster().workloads()) pods += workload.desired;
  return pods;
}

std::size_t compute_thread_count(const SimulatedCluster& simulated_cluster, const RunOptions& options,
                                 std::size_t total_task_count) {
  const std::size_t pods = count_desired_pods(simulated_cluster);
  const std::size_t default_count =
      std::min({std::size_t{std::thread::hardware_concurrency()}, pods * total_task_count / kMinWorkPerThread,
                std::max<std::size_t>(2, kMaxPodsInAllCopies / pods),
                pods < kLargeClusterPodCount ? total_task_count : total_task_count / kMinTasksPerLargeCopy});
  return std::max<std::size_t>(1, std::min(total_task_count, options.threads > 0 ? options.threads : default_count));
}

}  // namespace

int get_run_count(const SimulatedCluster& simulated_cluster, const RunOptions& options) {
  return options.runs.value_or(count_desired_pods(simulated_cluster) <= kSmallClusterPodCount ? 20 : 3);
}

void execute_run_tasks(SimulatedCluster& simulated_cluster, const RunOptions& options, std::size_t task_count,
                       const std::function<void(const RunTask&)>& callback, WorkloadId suspended) {
  const std::size_t runs = get_run_count(simulated_cluster, options);
  const std::size_t total_task_count = runs * task_count;
  const std::size_t threads = compute_thread_count(simulated_cluster, options, total_task_count);
  // With enough runs, each thread executes whole runs, so that each run is prepared only once.
  const std::size_t batch = runs >= 4 * threads ? task_count : 1;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;

  const auto run_worker = [&](SimulatedCluster& worker_cluster) {
    const SimulatedCluster::Mark unprepared = worker_cluster.mark();
    SimulatedCluster::Mark prepared = unprepared;
    std::size_t prepared_run = runs;
    bool is_used = false;
    for (std::size_t first = 0; (first = next.fetch_add(batch)) < total_task_count;) {
      const std::size_t run = first / task_count;
      const std::uint64_t seed = Random(Random(worker_cluster.get_options().seed).next() + run).next();
      if (std::exchange(prepared_run, run) != run) {
        if (std::exchange(is_used, true)) worker_cluster.roll_back(unprepared);
        prepare_cluster(worker_cluster, options.steps, seed, options.scales_up, suspended);
        prepared = worker_cluster.mark();
      }
      for (std::size_t position = first; position < first + batch; ++position) {
        callback({worker_cluster, static_cast<int>(run), seed, position % task_count});
        worker_cluster.roll_back(prepared);
        if (options.on_progress) options.on_progress(++done, total_task_count);
      }
    }
    if (&worker_cluster == &simulated_cluster) worker_cluster.roll_back(unprepared);
  };

  std::vector<std::future<void>> workers;
  for (std::size_t i = 1; i < threads; ++i) {
    workers.push_back(std::async(std::launch::async, [&run_worker, copy = std::make_unique<SimulatedCluster>(
                                                                       simulated_cluster)] { run_worker(*copy); }));
  }
  run_worker(simulated_cluster);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace zonal::simulate
