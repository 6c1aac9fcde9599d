#include <fmt/core.h>
#include <sys/resource.h>

#include <ctime>
#include <filesystem>

#include "live/lab/preload.h"
#include "measure.h"

namespace zonal::bench {
namespace {

using live::lab::Component;
using namespace std::chrono_literals;

struct MetricsSample {
  double attempts = 0;
  double algorithm_seconds = 0;
  double cpu_seconds = 0;
};

double parse_metric(const std::string& page, const std::string& name) {
  const std::size_t at = page.find("\n" + name + " ");
  return at == std::string::npos ? 0 : std::strtod(&page[at + name.size() + 2], nullptr);
}

MetricsSample read_sample(kube::Client& metrics, pid_t scheduler) {
  const std::string page = metrics.send_and_wait(kube::Request::make_get("/metrics")).body;
  clockid_t clock{};
  timespec used{};
  clock_getcpuclockid(scheduler, &clock);
  clock_gettime(clock, &used);
  return {parse_metric(page, "scheduler_scheduling_algorithm_duration_seconds_count"),
          parse_metric(page, "scheduler_scheduling_algorithm_duration_seconds_sum"),
          static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9};
}

// Raises the nice value of `process`. The scheduler's metric is wall time, so the scheduler must not wait for a core
// while the API server stores its bindings.
void lower_priority(pid_t process) {
  for (const auto& thread : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process))) {
    setpriority(PRIO_PROCESS, std::stoi(thread.path().filename()), getpriority(PRIO_PROCESS, 0) + 15);
  }
}

}  // namespace

KubeSchedulerCost measure_kube_scheduler(const JsonObjects& objects, int attempts) {
  live::lab::ControlPlane plane;
  preload_objects(plane, objects);
  const int port = live::lab::find_free_port();
  plane.start(Component::kScheduler,
              {fmt::format("--secure-port={}", port), "--authorization-always-allow-paths=/metrics"});
  lower_priority(plane.get_process(Component::kEtcd).pid());
  lower_priority(plane.get_process(Component::kApiServer).pid());
  const pid_t scheduler = plane.get_process(Component::kScheduler).pid();
  kube::Client metrics({.server = {.url = fmt::format("https://127.0.0.1:{}", port), .insecure = true}});

  // CPU time is measured from the first attempt, to exclude the initial list.
  MetricsSample first;
  MetricsSample last;
  plane.wait_until(
      "the first attempt", [&] { return (first = read_sample(metrics, scheduler)).attempts > 0; }, 20min, 200ms);
  plane.wait_until(
      "the attempts", [&] { return (last = read_sample(metrics, scheduler)).attempts >= attempts; }, 60min, 500ms);
  const double algorithm = last.algorithm_seconds / last.attempts;
  const double sampled_attempts = last.attempts - first.attempts;
  return {algorithm, sampled_attempts > 0 ? (last.cpu_seconds - first.cpu_seconds) / sampled_attempts : algorithm,
          static_cast<int>(last.attempts)};
}

}  // namespace zonal::bench
