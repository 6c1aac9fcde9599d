#include "live/lab/lab.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/decode/decode.h"
#include "base/string_format.h"
#include "input/atomic_file.h"
#include "kube/informer.h"
#include "kube/list.h"
#include "kube/merge_patch.h"
#include "live/lab/load.h"

namespace zonal::live::lab {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kLeasePeriod = 10s;
constexpr int kDefaultTolerationSeconds = 300;

ControlPlaneOptions make_control_plane_options(const LabOptions& options) {
  ControlPlaneOptions plane = options.control_plane;
  for (const std::string_view taint : {"not-ready", "unreachable"}) {
    plane.api_server_flags.push_back(
        fmt::format("--default-{}-toleration-seconds={}", taint, (kDefaultTolerationSeconds - 1) / options.speed + 1));
  }
  return plane;
}

Flags make_controller_flags(const simulate::Timers& timers) {
  return {fmt::format("--node-monitor-period={}ms", timers.node_monitor_period.count()),
          fmt::format("--node-monitor-grace-period={}ms", timers.node_monitor_grace.count()),
          fmt::format("--node-eviction-rate={}", timers.eviction_rate),
          fmt::format("--secondary-node-eviction-rate={}", timers.secondary_eviction_rate),
          "--pvclaimbinder-sync-period=2s"};
}

Flags prepare_scheduler_flags(const Manifests& manifests, const ControlPlane& plane) {
  Flags flags;
  for (const Manifest& manifest : manifests.get_all()) {
    if (manifest.kind != "KubeSchedulerConfiguration") continue;
    write_scheduler_config(plane, manifest.text);
    flags = {"--config=scheduler.json"};
  }
  return flags;
}

bool has_condition(Json object, std::string_view type, std::string_view status) {
  for (const Json condition : object["status"]["conditions"].get_items()) {
    if (condition["type"].get_view() == type) return condition["status"].get_view() == status;
  }
  return false;
}

// Records the resourceVersions in the cluster, and whether any object has a pending state change.
class QuiescenceCheck {
 public:
  explicit QuiescenceCheck(kube::Client& client) {
    check_kind(client, "Node", [this](Json node) {
      if (node["metadata"]["annotations"][kFailedAnnotation]) return true;
      live_nodes_.push_back(kube::get_object_key(node));
      return has_condition(node, "Ready", "True");
    });
    std::ranges::sort(live_nodes_);
    check_kind(client, "Pod", [this](Json pod) { return is_pod_stable(pod); });
    check_kind(client, "Job", [](Json job) { return job["status"]["startTime"] || job["status"]["conditions"]; });
    for (const std::string_view kind :
         {"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "PodDisruptionBudget"}) {
      check_kind(client, kind, [](Json object) {
        return object["status"]["observedGeneration"].get_int64() >= object["metadata"]["generation"].get_int64();
      });
    }
    check_kind(client, "PersistentVolumeClaim", [](Json) { return true; });
  }

  std::string versions;
  bool busy = false;

 private:
  void check_kind(kube::Client& client, std::string_view kind, const std::function<bool(Json)>& is_stable) {
    const auto on_item = [&](Json item) {
      versions.append(item["metadata"]["resourceVersion"].get_view()).append(",");
      busy = !is_stable(item) || busy;
    };
    kube::list_collection(client, {.path = kube::get_resource(kind).get_path(), .on_item = on_item});
  }

  [[nodiscard]] bool is_pod_stable(Json pod) const {
    const std::string node = pod["spec"]["nodeName"].get_string();
    if (node.empty()) {
      const bool uses_default_scheduler = pod["spec"]["schedulerName"].get_view() == api::kDefaultScheduler;
      return !uses_default_scheduler || has_condition(pod, "PodScheduled", "False");
    }
    if (!std::ranges::binary_search(live_nodes_, node)) return true;
    return !pod["metadata"]["deletionTimestamp"] &&
           (has_condition(pod, "Ready", "True") || pod["status"]["phase"].get_view() != "Pending");
  }

  std::vector<std::string> live_nodes_;
};

}  // namespace

void write_scheduler_config(const ControlPlane& plane, std::string_view config) {
  const std::string stripped = kube::apply_merge_patch(
      config, R"({"metadata":null,"extenders":null,"leaderElection":null,"clientConnection":null})");
  constexpr std::string_view kLabSettings =
      R"({"leaderElection":{"leaderElect":false},)"
      R"("clientConnection":{"kubeconfig":"kubeconfig","qps":5000,"burst":5000}})";
  input::write_file(plane.get_directory() + "/scheduler.json", kube::apply_merge_patch(stripped, kLabSettings));
}

simulate::Timers make_scaled_timers(int speed) {
  simulate::Timers timers;
  timers.node_monitor_period /= speed;
  timers.node_monitor_grace /= speed;
  timers.eviction_rate *= speed;
  timers.secondary_eviction_rate *= speed;
  timers.forced_detach = {};  // The lab's volumes are never attached.
  return timers;
}

Lab::Lab(const Manifests& manifests, const LabOptions& options)
    : speed_(options.speed),
      control_plane_(make_control_plane_options(options)),
      kubelets_(control_plane_.client().get_config(), kLeasePeriod / speed_),
      provisioner_(control_plane_.client()),
      notes_(load_manifests(control_plane_.client(), manifests, speed_)) {
  if (options.runs_scheduler)
    control_plane_.start(Component::kScheduler, prepare_scheduler_flags(manifests, control_plane_));
  control_plane_.start(Component::kControllerManager, make_controller_flags(make_scaled_timers(speed_)));
}

void Lab::wait_until_stable(const std::function<bool()>& should_abort) {
  // Longer than the scheduler's initial backoff and its volume binder's poll interval, which are 1 s each.
  constexpr auto kQuietPeriod = 2500ms;
  std::string versions;
  auto changed = std::chrono::steady_clock::now();
  const auto is_quiescent = [&] {
    const auto now = std::chrono::steady_clock::now();
    QuiescenceCheck quiescence(get_client());
    if (quiescence.busy || quiescence.versions != versions) changed = std::chrono::steady_clock::now();
    versions = std::move(quiescence.versions);
    return now - changed > kQuietPeriod || (should_abort && should_abort());
  };
  control_plane_.wait_until("the lab's pods to stabilize", is_quiescent, 10min, 500ms);
}

std::vector<ZoneNodes> list_zones(kube::Client& client) {
  api::Pool pool;
  kube::ObjectMap<std::vector<std::string>> nodes;
  const auto on_item = [&](Json item) {
    const auto node = std::get<api::Shared<api::Node>>(api::decode_object(item, {.pool = pool, .kind = "Node"}));
    nodes[std::string(node->get_zone())].push_back(node->meta.name);
  };
  kube::list_collection(client, {.path = kube::get_resource("Node").get_path(), .on_item = on_item, .on_restart = [&] {
                                   nodes.clear();
                                 }});
  std::vector<ZoneNodes> zones;
  zones.reserve(nodes.size());
  for (auto& [name, members] : nodes) zones.push_back({name, std::move(members)});
  return zones;
}

std::vector<std::string> get_nodes_in_zones(const std::vector<ZoneNodes>& zones, std::span<const std::string> names) {
  std::vector<std::string> nodes;
  for (const std::string& name : names) {
    const auto zone = std::ranges::find(zones, name, &ZoneNodes::name);
    if (zone == zones.end()) {
      std::vector<std::string> known;
      for (const ZoneNodes& each : zones) {
        if (!each.name.empty()) known.push_back(each.name);
      }
      throw api::InputError(fmt::format("the lab has no zone \"{}\"; {}", name,
                                        known.empty() ? "no node has one" : "it has " + format_list(known, 10)));
    }
    nodes.insert(nodes.end(), zone->nodes.begin(), zone->nodes.end());
  }
  return nodes;
}

void delete_nodes(kube::Client& client, std::span<const std::string> nodes) {
  std::vector<kube::Request> requests;
  for (const std::string& node : nodes) {
    requests.push_back(kube::Request::make_delete(kube::get_resource("Node").get_path({}, node)));
  }
  for (const kube::Response& response : client.send_all_and_wait(std::move(requests))) {
    if (!response.is_ok() && response.status != kube::kNotFound) throw kube::ApiError("delete a node", response);
  }
}

}  // namespace zonal::live::lab
