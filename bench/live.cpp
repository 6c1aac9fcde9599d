// Benchmarks schedulers on a real API server: each binds the same pods in a new cluster, at the same client rate limit.
#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <set>

#include "generate/generate.h"
#include "kube/list.h"
#include "kube/watch.h"
#include "live/lab/control_plane.h"
#include "live/lab/preload.h"
#include "live/scheduler/loop/api_requests.h"

namespace zonal {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
namespace lab = live::lab;

constexpr const char* kUsage =
    "usage: bench_live ZONAL [NODES [SCHEDULER...]]\n"
    "Each node has 10 bound pods and 2 pending. The schedulers are zonal, binds-only and kube-scheduler, which is\n"
    "also the default order.\n";
constexpr int kRateLimit = 5000;  // Equal to kube-scheduler's limit in the lab.
constexpr auto kMaxBackoff = 10s;
const std::string kUnboundPodsPath = "/api/v1/pods?fieldSelector=spec.nodeName%3D";

struct BenchmarkInput {
  std::vector<std::string> nodes;
  std::vector<live::scheduler::PodRef> pending;
  std::vector<std::string> objects;
};

struct BenchmarkResult {
  std::size_t bound = 0;
  std::size_t preempted = 0;  // The number of victims.
  double start_seconds = 0;   // Time until the first bind.
  double binds_per_second = 0;
  double cpu_ms_per_pod = 0;  // From the first bind until the last Event.
  double total_cpu_ms_per_pod = 0;
  double peak_mb = 0;
};

double to_seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

double read_cpu_seconds(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double read_peak_mb(pid_t pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string word; status >> word;) {
    if (double kb = 0; word == "VmHWM:" && status >> kb) return kb / 1024;
  }
  return 0;
}

BenchmarkInput make_input(int nodes) {
  BenchmarkInput input;
  JsonParser parser;
  const auto add_object = [&](std::string_view text) {
    const Json object = parser.parse(text);
    const Json metadata = object["metadata"];
    if (object["kind"].get_view() == "Node") input.nodes.push_back(metadata["name"].get_string());
    if (object["kind"].get_view() == "Pod" && !object["spec"]["nodeName"])
      input.pending.push_back(
          {metadata["namespace"].get_string() + "/" + metadata["name"].get_string(), metadata["uid"].get_string()});
    input.objects.emplace_back(text);
  };
  generate::generate_cluster(
      {.nodes = nodes, .bound = nodes * 10, .pending = nodes * 2, .detail = generate::DetailLevel::kLean}, add_object);
  return input;
}

// Counts binds by watching pods leave the set of unbound pods.
class BindTracker {
 public:
  explicit BindTracker(kube::Client& client)
      : watch_([this, &client](const std::stop_token& stop) {
          const auto on_change = [this](kube::WatchEventType change, Json) {
            if (change != kube::WatchEventType::kDeleted) return;
            last = Clock::now();
            if (bound++ > 0) return;
            first = last.load();
            cpu_at_first = read_cpu_seconds(pid);
          };
          kube::watch_collection(client,
                                 {.path = kUnboundPodsPath,
                                  .on_change = on_change,
                                  .on_sync_change = [this](bool current) { is_watching = current; }},
                                 stop);
        }) {}

  std::atomic<pid_t> pid = 0;
  std::atomic<bool> is_watching = false;
  std::atomic<std::size_t> bound = 0;
  std::atomic<Clock::time_point> first;
  std::atomic<Clock::time_point> last;
  std::atomic<double> cpu_at_first = 0;

 private:
  std::jthread watch_;
};

// No kubelets run during the benchmark, so preemptors wait until this function deletes their victims. Returns the
// number deleted.
std::size_t delete_victims(kube::Client& client) {
  std::set<std::string> nodes;
  kube::list_collection(client, {.path = kUnboundPodsPath, .on_item = [&](Json pod) {
                                   nodes.insert(pod["status"]["nominatedNodeName"].get_string());
                                 }});
  nodes.erase("");
  std::vector<kube::Request> deletions;
  const auto delete_if_victim = [&](Json pod) {
    const Json metadata = pod["metadata"];
    if (!metadata["deletionTimestamp"]) return;
    deletions.push_back(kube::Request::make_delete(
        kube::get_resource("Pod").get_path(metadata["namespace"].get_view(), metadata["name"].get_view()),
        R"({"gracePeriodSeconds":0})"));
  };
  for (const std::string& node : nodes)
    kube::list_collection(client, {.path = kUnboundPodsPath + node, .on_item = delete_if_victim});
  for (const kube::Request& deletion : deletions) client.send_or_throw(deletion);
  return deletions.size();
}

BenchmarkResult measure_scheduler(const BenchmarkInput& input, const std::string& zonal,
                                  const std::string& scheduler_name) {
  lab::ControlPlane plane;
  preload_objects(plane, input.objects);
  const auto& pods = input.pending;
  BindTracker tracker(plane.client());
  plane.wait_until("the watch", [&] { return tracker.is_watching.load(); }, 10min);
  const Clock::time_point start_time = Clock::now();
  std::optional<Subprocess> child;
  if (scheduler_name == "zonal") {
    child.emplace(
        SubprocessOptions{{zonal, "scheduler", "--kubeconfig", plane.get_kubeconfig_path(), "--leader-elect=false",
                           "--scheduler-name=default-scheduler", fmt::format("--kube-api-qps={}", kRateLimit),
                           fmt::format("--kube-api-burst={}", kRateLimit)}});
    tracker.pid = child->pid();
  } else if (scheduler_name == "kube-scheduler") {
    plane.start(lab::Component::kScheduler);
    tracker.pid = plane.get_process(lab::Component::kScheduler).pid();
  } else if (scheduler_name == "binds-only") {
    std::vector<kube::Request> binds;
    binds.reserve(pods.size());
    for (const auto& pod : pods)
      binds.push_back(make_bind_request(pod, 0, input.nodes[binds.size() % input.nodes.size()]));
    (void)kube::Client(plane.client().get_config(), {.qps = kRateLimit, .burst = kRateLimit})
        .send_all_and_wait(std::move(binds));
  } else {
    throw api::InputError(kUsage);
  }
  const auto has_ended = [&] {
    return tracker.bound == pods.size() || (tracker.bound > 0 && Clock::now() - tracker.last.load() > 1min);
  };
  plane.wait_until("the binds", has_ended, 1h);
  BenchmarkResult result{
      .bound = tracker.bound,
      .start_seconds = to_seconds(tracker.first.load() - start_time),
      .binds_per_second = static_cast<double>(tracker.bound) / to_seconds(tracker.last.load() - tracker.first.load())};
  if (tracker.pid != 0) {
    // Events may be sent after the binds, so the measurement continues until the scheduler is nearly idle.
    double cpu = 0;
    const auto is_idle = [&] {
      const double before = std::exchange(cpu, read_cpu_seconds(tracker.pid));
      return cpu - before < cpu / 1000 + 0.002;
    };
    plane.wait_until("the Events", is_idle, 1h, 3s);
    result.cpu_ms_per_pod = (cpu - tracker.cpu_at_first) * 1000 / static_cast<double>(result.bound);
    result.total_cpu_ms_per_pod = cpu * 1000 / static_cast<double>(result.bound);
    result.peak_mb = read_peak_mb(tracker.pid);
  }
  while (const std::size_t victims = delete_victims(plane.client())) {
    result.preempted += victims;
    std::this_thread::sleep_for(kMaxBackoff + 5s);
  }
  result.bound = tracker.bound;
  double load = 0;
  ::getloadavg(&load, 1);
  fmt::print("{:<15}{:>7}{:>11}{:>9.1f}{:>9.0f}{:>12.3f}{:>14.3f}{:>9.0f}{:>6.1f}\n", scheduler_name, result.bound,
             result.preempted, result.start_seconds, result.binds_per_second, result.cpu_ms_per_pod,
             result.total_cpu_ms_per_pod, result.peak_mb, load);
  std::fflush(stdout);
  return result;
}

bool meets_targets(const BenchmarkResult& zonal_result, const BenchmarkResult& binds_only,
                   const BenchmarkResult& kube_scheduler) {
  bool all_met = true;
  const auto check_target = [&all_met](bool met, const std::string& text) {
    fmt::print("{}  {}\n", met ? "met   " : "MISSED", text);
    all_met = all_met && met;
  };
  const double speed = zonal_result.binds_per_second / kube_scheduler.binds_per_second;
  const double share = zonal_result.binds_per_second / binds_only.binds_per_second;
  check_target(zonal_result.bound >= kube_scheduler.bound,
               fmt::format("{} pods bound, against {}", zonal_result.bound, kube_scheduler.bound));
  check_target(
      speed >= 5 || share >= 0.8,
      fmt::format("{:.1f} times the binds a second (target 5), {:.0f}% of binds-only (or 80%)", speed, share * 100));
  const double cpu = kube_scheduler.cpu_ms_per_pod / zonal_result.cpu_ms_per_pod;
  check_target(cpu >= 100, fmt::format("1/{:.0f} of the CPU for each pod (target 1/100); 1/{:.0f} with the first lists",
                                       cpu, kube_scheduler.total_cpu_ms_per_pod / zonal_result.total_cpu_ms_per_pod));
  const double memory = kube_scheduler.peak_mb / zonal_result.peak_mb;
  check_target(memory >= 10, fmt::format("1/{:.1f} of the peak memory (target 1/10)", memory));
  return all_met;
}

int run_benchmark(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-')) throw api::InputError(kUsage);
  const int nodes = arguments.size() > 1 ? std::stoi(arguments[1]) : 5000;
  std::vector<std::string> scheduler_names{"zonal", "binds-only", "kube-scheduler"};
  if (arguments.size() > 2) scheduler_names.assign(arguments.begin() + 2, arguments.end());

  const BenchmarkInput input = make_input(nodes);
  fmt::print("{:<15}{:>7}{:>11}{:>9}{:>9}{:>12}{:>14}{:>9}{:>6}\n", "", "bound", "preempted", "start s", "binds/s",
             "CPU ms/pod", "with start-up", "peak MB", "load");
  std::map<std::string, BenchmarkResult> results;
  for (const std::string& scheduler_name : scheduler_names)
    results[scheduler_name] = measure_scheduler(input, arguments[0], scheduler_name);
  return results.size() < 3 || meets_targets(results["zonal"], results["binds-only"], results["kube-scheduler"]) ? 0
                                                                                                                 : 1;
}

}  // namespace
}  // namespace zonal

int main(int argc, char** argv) {
  try {
    return zonal::run_benchmark({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
