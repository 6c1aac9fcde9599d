#include "live/lab/fake_kubelet.h"

#include <fmt/core.h>

#include "base/abseil.h"
#include "base/json_writer.h"
#include "kube/informer.h"
#include "live/lab/bulk.h"

namespace zonal::live::lab {
namespace {

using kube::Request;

constexpr std::chrono::milliseconds kTickInterval{200};

std::string format_current_time(const char* format = "%Y-%m-%dT%H:%M:%SZ") {
  return absl::FormatTime(format, absl::Now(), absl::UTCTimeZone());
}

bool is_ready(Json object) {
  for (const Json condition : object["status"]["conditions"].get_items()) {
    if (condition["type"].get_view() == "Ready") return condition["status"].get_view() == "True";
  }
  return false;
}

void write_condition(JsonWriter& out, std::string_view type, bool is_true, const std::string& time) {
  out.begin_object().write_field("type", type).write_field("status", std::string_view(is_true ? "True" : "False"));
  out.write_field("lastTransitionTime", time).write_field("reason", std::nullopt).write_field("message", std::nullopt);
}

std::string make_healthy_node_status() {
  const std::string time = format_current_time();
  JsonWriter out;
  out.begin_object().write_key("status").begin_object().write_key("conditions").begin_array();
  for (const std::string_view type : {"MemoryPressure", "DiskPressure", "PIDPressure", "Ready"}) {
    write_condition(out, type, type == "Ready", time);
    out.write_field("lastHeartbeatTime", time).end_object();
  }
  return out.end_array().end_object().end_object().take_text();
}

Request make_lease_renewal(const std::string& node) {
  return {.method = "PATCH",
          .path = kube::get_resource("Lease").get_path("kube-node-lease", node) + "?fieldManager=kubelet&force=true",
          .body = fmt::format(R"({{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{{"name":"{0}"}},)"
                              R"("spec":{{"holderIdentity":"{0}","leaseDurationSeconds":40,"renewTime":"{1}"}}}})",
                              node, format_current_time("%Y-%m-%dT%H:%M:%E6SZ")),
          .content_type = "application/apply-patch+yaml"};
}

struct NodeState {
  bool alive = false;
  bool ready = false;
  bool renewing = false;
};

struct PodState {
  enum class PodAction : std::uint8_t { kNone, kStart, kMarkStopped, kDelete };
  std::string path;
  std::string uid;
  std::string version;
  std::string node;
  std::string ip;
  PodAction action = PodAction::kNone;
  bool started = false;
  bool sent = false;  // Whether `action` has been sent for this version of the pod.
};

PodState::PodAction get_pod_action(Json pod) {
  using enum PodState::PodAction;
  const std::string_view phase = pod["status"]["phase"].get_view();
  const bool finished = phase == "Succeeded" || phase == "Failed";
  if (!pod["metadata"]["deletionTimestamp"]) return finished || is_ready(pod) ? kNone : kStart;
  // Only the Job controller, which puts a finalizer on its pods, waits for a terminal phase.
  if (!finished && pod["metadata"]["finalizers"]) return kMarkStopped;
  return pod["metadata"]["deletionGracePeriodSeconds"].get_int64() > 0 ? kDelete : kNone;
}

}  // namespace

class FakeKubelets::Impl {
 public:
  Impl(const kube::ClientConfig& cluster, std::chrono::milliseconds heartbeat_interval)
      : lease_client_(cluster),
        client_(cluster),
        informer_(client_, {kube::make_store_watch("Node", mutex_, nodes_,
                                                   [this](Json json, NodeState& node) { on_node_update(json, node); }),
                            kube::make_store_watch("Pod", mutex_, pods_,
                                                   [this](Json json, PodState& pod) { on_pod_update(json, pod); })}),
        timer_thread_([this, heartbeat_interval](const std::stop_token& stop) {
          const auto ticks_per_heartbeat = std::max<std::int64_t>(heartbeat_interval / kTickInterval, 1);
          for (std::int64_t tick = 1; kube::sleep_for(kTickInterval, stop); ++tick)
            resync(tick % ticks_per_heartbeat == 0);
        }) {}

 private:
  void on_node_update(Json json, NodeState& node) {
    const std::string name = kube::get_object_key(json);
    const bool was_alive = std::exchange(node.alive, !json["metadata"]["annotations"][kFailedAnnotation]);
    node.ready = is_ready(json);
    // A failing node sends a final heartbeat, so that the failure has an exact time.
    if (node.alive != was_alive) send_heartbeat(name, node);
  }

  void on_pod_update(Json json, PodState& pod) {
    const Json metadata = json["metadata"];
    pod = {.path = pods_resource_.get_path(metadata["namespace"].get_view(), metadata["name"].get_view()),
           .uid = metadata["uid"].get_string(),
           .version = metadata["resourceVersion"].get_string(),
           .node = json["spec"]["nodeName"].get_string(),
           .ip = json["status"]["podIP"].get_string(),
           .action = get_pod_action(json),
           .started = static_cast<bool>(json["status"]["startTime"])};
    sync_pod(kube::get_object_key(json), pod);
  }

  // Sends due heartbeats, retries failed pod requests, and syncs the pods of recovered nodes.
  void resync(bool heartbeat_is_due) {
    const std::scoped_lock lock(mutex_);
    for (auto& [name, node] : nodes_) {
      if (node.alive && heartbeat_is_due) send_heartbeat(name, node);
    }
    for (auto& [key, pod] : pods_) sync_pod(key, pod);
  }

  void send_heartbeat(const std::string& name, NodeState& node) {
    if (std::exchange(node.renewing, true)) return;
    if (node.alive && !node.ready) {
      lease_client_.send(Request::make_patch(kube::get_resource("Node").get_path({}, name, "status"),
                                             make_healthy_node_status(), kube::PatchType::kStrategic),
                         [](const kube::Response&) {});
    }
    lease_client_.send(make_lease_renewal(name), [this, name](const kube::Response&) {
      const std::scoped_lock lock(mutex_);
      if (const auto found = nodes_.find(name); found != nodes_.end()) found->second.renewing = false;
    });
  }

  void sync_pod(const std::string& key, PodState& pod) {
    if (pod.action == PodState::PodAction::kNone || pod.sent) return;
    if (const auto node = nodes_.find(pod.node); node == nodes_.end() || !node->second.alive) return;
    pod.sent = true;
    client_.send(make_pod_request(pod), [this, key](const kube::Response& response) {
      if (response.is_ok()) return;
      const std::scoped_lock lock(mutex_);
      if (const auto found = pods_.find(key); found != pods_.end()) found->second.sent = false;
    });
  }

  // Each request has a uid or resourceVersion precondition, because a StatefulSet's replacement pod has the same name.
  Request make_pod_request(const PodState& pod) {
    if (pod.action == PodState::PodAction::kDelete) {
      return Request::make_delete(pod.path,
                                  fmt::format(R"({{"gracePeriodSeconds":0,"preconditions":{{"uid":"{}"}}}})", pod.uid));
    }
    const bool is_starting = pod.action == PodState::PodAction::kStart;
    const std::string time = format_current_time();
    JsonWriter out;
    out.begin_object().write_key("metadata").begin_object().write_field("resourceVersion", pod.version).end_object();
    out.write_key("status").begin_object().write_field("phase", std::string_view(is_starting ? "Running" : "Failed"));
    if (!pod.started) out.write_field("startTime", time);
    if (is_starting && pod.ip.empty()) out.write_field("podIP", allocate_pod_ip());
    out.write_key("conditions").begin_array();
    for (const std::string_view type : {"Initialized", "ContainersReady", "Ready"}) {
      write_condition(out, type, is_starting || type == "Initialized", time);
      out.end_object();
    }
    return Request::make_patch(pod.path + "/status", out.end_array().end_object().end_object().take_text(),
                               kube::PatchType::kStrategic);
  }

  std::string allocate_pod_ip() {
    const std::uint32_t count = ++allocated_ip_count_;
    return fmt::format("10.{}.{}.{}", 128 + (count >> 16U) % 128, (count >> 8U) % 256, count % 256);
  }

  const kube::Resource pods_resource_ = kube::get_resource("Pod");
  std::mutex mutex_;
  kube::ObjectMap<NodeState> nodes_;
  kube::ObjectMap<PodState> pods_;
  std::uint32_t allocated_ip_count_ = 0;

  kube::Client lease_client_;  // A separate client, so that Lease renewals do not queue behind pod requests.
  kube::Client client_;
  kube::Informer informer_;
  std::jthread timer_thread_;
};

FakeKubelets::FakeKubelets(const kube::ClientConfig& cluster, std::chrono::milliseconds heartbeat_interval)
    : impl_(std::make_unique<Impl>(cluster, heartbeat_interval)) {}
FakeKubelets::~FakeKubelets() = default;

void set_nodes_failed(kube::Client& client, std::span<const std::string> nodes, bool failed) {
  const std::string patch =
      fmt::format(R"({{"metadata":{{"annotations":{{"{}":{}}}}}}})", kFailedAnnotation, failed ? R"("true")" : "null");
  std::vector<Request> requests;
  for (const std::string& node : nodes) {
    requests.push_back(Request::make_patch(kube::get_resource("Node").get_path({}, node), patch));
  }
  for (const kube::Response& response : client.send_all_and_wait(std::move(requests))) {
    if (!response.is_ok()) throw kube::ApiError("change a node of the lab", response);
  }
}

}  // namespace zonal::live::lab
