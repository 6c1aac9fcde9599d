#include "support/churn.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/decode/decode.h"
#include "kube/list.h"
#include "kube/watch.h"
#include "live/lab/bulk.h"
#include "support/scheduler_fixture.h"

namespace zonal::test {
namespace {

using kube::Request;

constexpr std::size_t kReplicas = 6;
constexpr int kCpusPerNode = 4;
const std::string kPods = "/api/v1/namespaces/default/pods";

// A node name, such as spot-b-4-17, encodes the pool, zone and CPU count, so they are known even after the node is
// deleted.
struct ParsedNodeName {
  explicit ParsedNodeName(const std::string& name)
      : pool(name.substr(0, name.find('-'))),
        zone(name[pool.size() + 1]),
        millicores(std::stoi(name.substr(pool.size() + 3)) * 1000) {}
  std::string pool;
  char zone;
  int millicores;
};

std::string_view get_app_label(const api::Pod& pod) { return pod.meta.labels->get("app"); }

api::Shared<api::Pod> decode_pod(Json json, api::Pool& pool) {
  return std::get<api::Shared<api::Pod>>(api::decode_object(json, {.pool = pool, .kind = "Pod"}));
}

std::string make_scheduling_rules(std::string_view app, std::size_t kind) {
  const std::string selector = fmt::format("labelSelector: {{matchLabels: {{app: {}}}}}", app);
  const auto make_affinity = [&](std::string_view affinity, std::string_view key) {
    return fmt::format(
        "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, {}}}]}}}}", affinity,
        key, selector);
  };
  switch (kind) {
    case 0:
      return fmt::format(
          "nodeSelector: {{pool: stable}}, topologySpreadConstraints: [{{topologyKey: {}, maxSkew: 1, "
          "whenUnsatisfiable: DoNotSchedule, {}}}]",
          api::kZoneLabel, selector);
    case 1: return make_affinity("podAntiAffinity", api::kHostnameLabel);
    case 2: return "nodeSelector: {pool: stable}, " + make_affinity("podAffinity", api::kZoneLabel);
    case 3:
      return fmt::format(
          "initContainers: [{{name: proxy, image: proxy, restartPolicy: Always, "
          "ports: [{{containerPort: 80, hostPort: {}}}]}}]",
          8000 + std::hash<std::string_view>()(app) % 20);
    case 4: return "tolerations: [{key: dedicated, operator: Exists}]";
    default: return "";
  }
}

}  // namespace

InvariantChecker::InvariantChecker(kube::Client& client)
    : watch_([this, &client](const std::stop_token& stop) {
        api::Pool pool;
        const auto on_change = [&](kube::WatchEventType change, Json json) {
          const std::scoped_lock lock(mutex_);
          if (change != kube::WatchEventType::kDeleted)
            return on_pod_update(decode_pod(json, pool), change == kube::WatchEventType::kListed);
          bound_.erase(json["metadata"]["name"].get_string());
        };
        const auto on_list_begin = [this] {
          const std::scoped_lock lock(mutex_);
          bound_.clear();
        };
        kube::watch_collection(client, {.path = kPods, .on_change = on_change, .on_list_begin = on_list_begin}, stop);
      }) {}

void InvariantChecker::on_pod_update(api::Shared<api::Pod> pod, bool listed) {
  if (pod->node.empty() || bound_.contains(pod->meta.name)) return;
  bind_count_ += listed ? 0 : 1;
  check_binding(*pod);
  bound_.emplace(pod->meta.name, pod);
}

void InvariantChecker::check_binding(const api::Pod& pod) {
  const auto add_violation = [&](std::string_view description) {
    violations_.insert(fmt::format("{} on {}: {}", pod.meta.name, pod.node, description));
  };
  const auto get_millicores = [](const api::Pod& each) { return each.spec->containers[0].requests.get("cpu").milli; };
  const auto get_host_port = [](const api::Pod& each) {
    return each.spec->init_containers.empty() ? 0 : each.spec->init_containers[0].host_ports[0].port;
  };
  const ParsedNodeName node(pod.node);
  if (pod.spec->node_selector.has("pool") && node.pool != "stable") add_violation("its nodeSelector does not match");
  if (node.pool == "dedicated" && std::ranges::count(pod.spec->tolerations, "dedicated", &api::Toleration::key) == 0)
    add_violation("it does not tolerate the taint");
  std::int64_t used = get_millicores(pod);
  for (const auto& [name, other] : bound_) {
    if (other->node != pod.node) continue;
    used += get_millicores(*other);
    if (get_host_port(pod) != 0 && get_host_port(pod) == get_host_port(*other))
      add_violation("its host port is taken by " + name);
    if (get_app_label(*other) == get_app_label(pod) && !pod.spec->anti_affinity.required.empty())
      add_violation("it shares a node with " + name);
  }
  if (used > node.millicores) add_violation("the node is over-committed");
  if (pod.spec->affinity.required.empty()) return;
  for (const auto& [name, other] : bound_) {
    if (get_app_label(*other) == get_app_label(pod) && ParsedNodeName(other->node).zone != node.zone)
      add_violation("it is in another zone than " + name);
  }
}

std::vector<std::string> InvariantChecker::get_violations() {
  const std::scoped_lock lock(mutex_);
  return {violations_.begin(), violations_.end()};
}

std::size_t InvariantChecker::get_bind_count() {
  const std::scoped_lock lock(mutex_);
  return bind_count_;
}

ChurnGenerator::ChurnGenerator(kube::Client& client, std::string scheduler, std::size_t max_pods)
    : client_(client), scheduler_(std::move(scheduler)), max_pods_(max_pods) {
  for (std::size_t i = 0; i < max_pods / 20; ++i) create_from_yaml(client_, allocate_node_yaml("stable", kCpusPerNode));
  create_from_yaml(client_, allocate_node_yaml("dedicated", kCpusPerNode));
}

std::string ChurnGenerator::allocate_node_yaml(std::string_view pool, int cpus) {
  const std::string zone(1, static_cast<char>('a' + ++serial_ % 3));
  const std::string name = fmt::format("{}-{}-{}-{}", pool, zone, cpus, serial_);
  if (pool == "spot") spot_nodes_.push_back(name);
  return make_node_yaml(name, zone, cpus, pool == "dedicated" ? "taints: [{key: dedicated, effect: NoSchedule}]" : "",
                        pool);
}

void ChurnGenerator::run(std::chrono::milliseconds interval) {
  thread_ = std::jthread([=, this](const std::stop_token& stop) {
    while (kube::sleep_for(interval, stop)) run_iteration();
  });
}

void ChurnGenerator::run_iteration() {
  const std::string app = fmt::format("app-{}", ++serial_);
  const std::size_t kind = random_() % 6;
  const std::string cpu = fmt::format("{}m", 100 + random_() % 400);
  std::vector<Request> requests;
  for (std::vector<std::string>& names = apps_.emplace_back(); names.size() < kReplicas;) {
    names.push_back(fmt::format("{}-{}", app, names.size()));
    requests.push_back(Request::make_create(
        kPods,
        parse_yaml_documents(make_pod_yaml(names.back(), cpu, make_scheduling_rules(app, kind), app, scheduler_))[0]));
  }
  if (random_() % 8 == 0)
    requests.push_back(
        Request::make_create("/api/v1/nodes", parse_yaml_documents(allocate_node_yaml("spot", kCpusPerNode))[0]));
  created_count_ +=
      std::ranges::count_if(client_.send_all_and_wait(std::exchange(requests, {})), &kube::Response::is_ok);

  // The new pods are being bound now, many of them to the emptiest node, which is the newest.
  const auto add_delete_request = [&](const std::string& path) {
    requests.push_back(Request::make_delete(path, live::lab::kDeleteImmediately));
  };
  if (kind >= 3) add_delete_request(kPods + "/" + apps_.back().back());
  if (spot_nodes_.size() > 2) {
    const auto deleted_node = random_() % 2 == 0 ? spot_nodes_.begin() : spot_nodes_.end() - 1;
    add_delete_request("/api/v1/nodes/" + *deleted_node);
    spot_nodes_.erase(deleted_node);
  }
  (void)client_.send_all_and_wait(std::exchange(requests, {}));
  while (apps_.size() * kReplicas > max_pods_) {
    for (const std::string& name : apps_.front()) add_delete_request(fmt::format("{}/{}", kPods, name));
    const auto is_deleted = [](const kube::Response& each) { return each.is_ok() || each.status == kube::kNotFound; };
    if (!std::ranges::all_of(client_.send_all_and_wait(std::exchange(requests, {})), is_deleted)) return;
    apps_.pop_front();
  }
}

void ChurnGenerator::add_capacity() {
  for (std::size_t i = 0; i < 18 + max_pods_ / 30; ++i) create_from_yaml(client_, allocate_node_yaml("stable", 64));
}

std::vector<api::Shared<api::Pod>> ChurnGenerator::list_pods() {
  api::Pool pool;
  std::vector<api::Shared<api::Pod>> pods;
  kube::list_collection(client_,
                        {.path = kPods, .on_item = [&](Json json) { pods.push_back(decode_pod(json, pool)); }});
  return pods;
}

std::vector<std::string> ChurnGenerator::list_unbound_pods() {
  std::vector<std::string> names;
  for (const auto& pod : list_pods()) {
    if (pod->node.empty()) names.push_back(pod->meta.name);
  }
  return names;
}

std::vector<std::string> ChurnGenerator::list_skewed_apps() {
  std::map<std::string, std::array<int, 3>> zones;
  for (const auto& pod : list_pods()) {
    if (!pod->spec->spread.empty()) ++zones[std::string(get_app_label(*pod))].at(ParsedNodeName(pod->node).zone - 'a');
  }
  std::vector<std::string> apps;
  for (const auto& [app, counts] : zones) {
    if (std::ranges::max(counts) - std::ranges::min(counts) > 1) apps.push_back(app);
  }
  return apps;
}

}  // namespace zonal::test
