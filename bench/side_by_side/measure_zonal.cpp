#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>

#include "base/error.h"
#include "cluster/load.h"
#include "input/atomic_file.h"
#include "input/read.h"
#include "measure.h"
#include "schedule/scheduler.h"

namespace zonal::bench {
namespace {

using cluster::NodeId;
using cluster::PodId;

ZonalCost measure_once(const api::Objects& objects, bool compile_first) {
  cluster::Cluster cluster = cluster::load(objects);
  schedule::Scheduler scheduler(cluster, schedule::options_from(objects));
  std::vector<PodId> queue;
  for (const PodId pod : cluster.pod_ids()) {
    if (!cluster[pod].is_bound()) queue.push_back(pod);
  }
  std::ranges::stable_sort(queue, std::greater(), [&](PodId pod) { return cluster.get_pod_spec(pod).priority; });
  if (compile_first) {
    for (const PodId pod : queue) scheduler.prepare(pod);
  }

  ZonalCost cost{.attempts = static_cast<int>(queue.size())};
  const auto start = std::chrono::steady_clock::now();
  for (const PodId pod : queue) {
    NodeId node = scheduler.decide(pod);
    if (const auto preemption = valid(node) ? std::nullopt : scheduler.preempt(pod)) {
      for (const PodId victim : preemption->victims) cluster.remove_pod(victim);
      node = preemption->node;
    }
    if (valid(node)) cluster.bind(pod, node);
    cost.digest = (cost.digest ^ to_index(node)) * 0x100000001b3;
  }
  cost.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / cost.attempts;
  return cost;
}

ZonalCost measure_median(const api::Objects& objects, bool compile_first, int runs) {
  std::vector<ZonalCost> costs(runs);
  for (ZonalCost& cost : costs) cost = measure_once(objects, compile_first);
  std::ranges::sort(costs, {}, &ZonalCost::seconds);
  return costs[costs.size() / 2];
}

std::string to_list_json(const JsonObjects& texts) {
  std::string list = R"({"apiVersion":"v1","kind":"List","items":[)";
  for (const std::string& text : texts) list.append(text).append(&text == &texts.back() ? "]}\n" : ",\n");
  return list;
}

// Uses posix_spawn() instead of fork(), because forking this process, which holds the whole cluster, would distort the
// timing.
int run_place(const std::string& path) {
  const std::array<const char*, 7> arguments = {ZONAL_PROGRAM, "place", "-o", "json", "-f", path.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int status = -1;
  if (posix_spawn(&child, arguments[0], &actions, nullptr, const_cast<char* const*>(arguments.data()), environ) == 0)
    waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 2;
}

}  // namespace

ZonalCost measure_zonal(const JsonObjects& objects, int runs) {
  api::Pool pool;
  api::Objects loaded;
  input::read_text(to_list_json(objects), "generated", {}, pool, loaded);
  loaded.finish();

  ZonalCost cost = measure_median(loaded, false, runs);
  cost.compiled_seconds = measure_median(loaded, true, runs).seconds;
  return cost;
}

double measure_place(const JsonObjects& objects, int runs) {
  const std::string path = std::filesystem::temp_directory_path() / fmt::format("zonal-bench-{}.json", getpid());
  input::write_file(path, to_list_json(objects));
  std::vector<double> times(runs);
  for (double& seconds : times) {
    const auto start = std::chrono::steady_clock::now();
    const int status = run_place(path);
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (status > 1) throw api::InputError(fmt::format("zonal place -f {} ended with status {}", path, status));
  }
  std::filesystem::remove(path);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace zonal::bench
