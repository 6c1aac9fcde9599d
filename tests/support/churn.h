// Continuous creation and deletion of pods and nodes, and an invariant checker for the scheduler under test.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "api/objects.h"
#include "kube/client.h"

namespace zonal::test {

// Observes every bind through its own watch, and checks it by direct counting. It shares no code with the scheduler's
// filters.
class InvariantChecker {
 public:
  explicit InvariantChecker(kube::Client& client);

  [[nodiscard]] std::vector<std::string> get_violations();
  [[nodiscard]] std::size_t get_bind_count();

 private:
  void on_pod_update(api::Shared<api::Pod> pod, bool listed);
  void check_binding(const api::Pod& pod);

  std::mutex mutex_;
  std::map<std::string, api::Shared<api::Pod>> bound_;
  std::set<std::string> violations_;
  std::size_t bind_count_ = 0;
  std::jthread watch_;
};

// Demand exceeds capacity, so a scheduler with an accounting error overcommits a node. Every application is distinct,
// so a scheduler that never frees their state leaks memory.
class ChurnGenerator {
 public:
  ChurnGenerator(kube::Client& client, std::string scheduler, std::size_t max_pods);

  // Starts a background thread that continues through any outage. Some pods are deleted while they are being bound.
  void run(std::chrono::milliseconds interval);
  void stop() { thread_ = {}; }
  [[nodiscard]] std::size_t created_count() const { return created_count_; }

  void add_capacity();  // Adds enough nodes for every pod.
  [[nodiscard]] std::vector<std::string> list_unbound_pods();
  // Returns the applications that violate their DoNotSchedule spread. Call once all pods are bound; the pods of such an
  // application are never deleted individually.
  [[nodiscard]] std::vector<std::string> list_skewed_apps();

 private:
  void run_iteration();
  std::string allocate_node_yaml(std::string_view pool, int cpus);
  std::vector<api::Shared<api::Pod>> list_pods();

  kube::Client& client_;
  std::string scheduler_;
  std::size_t max_pods_;
  std::mt19937 random_{1};
  int serial_ = 0;
  std::atomic<std::size_t> created_count_ = 0;
  std::deque<std::vector<std::string>> apps_;
  std::deque<std::string> spot_nodes_;
  std::jthread thread_;
};

}  // namespace zonal::test
