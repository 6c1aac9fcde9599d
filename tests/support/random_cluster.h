// Small random clusters that use every scheduling feature frequently. Objects are built as flow-style YAML and returned
// as JSON.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace zonal::test {

inline const std::string kZoneKey = "topology.kubernetes.io/zone";

class RandomSource {
 public:
  explicit RandomSource(std::uint64_t seed) : engine_(seed) {}

  int next_int(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool next_bool(int percent) { return next_int(0, 99) < percent; }
  std::string pick_one(const std::vector<std::string>& choices) {
    return choices[next_int(0, static_cast<int>(choices.size()) - 1)];
  }
  // Returns `field` and a comma with probability `percent`, otherwise "".
  std::string make_optional_field(int percent, const std::string& field) {
    return next_bool(percent) ? field + ", " : "";
  }

 private:
  std::mt19937_64 engine_;
};

inline const std::vector<std::string> kRandomNamespaces = {"red", "blue"};

class RandomCluster {
 public:
  explicit RandomCluster(std::uint64_t seed);

  // Namespaces and the classes that admission needs. They are the same for every seed.
  [[nodiscard]] static std::vector<std::string> make_fixtures();
  [[nodiscard]] const std::vector<std::string>& objects() const { return objects_; }  // Includes some bound pods.
  [[nodiscard]] const std::string& scheduler_config() const { return scheduler_config_; }

  // Makes an unbound pod. No controller binds volumes, so a WaitForFirstConsumer claim (`with_waiting_claim`) stays
  // partially bound.
  [[nodiscard]] std::string make_pending_pod(const std::string& name, bool with_waiting_claim);
  [[nodiscard]] std::string make_running_status();  // Each call has a distinct startTime, to avoid ties in preemption.

 private:
  void add_object(const std::string& yaml);
  void add_node(const std::string& name);
  void add_storage();
  void add_selector_objects();
  std::string make_pod(const std::string& name, const std::string& node, bool with_waiting_claim);
  std::string make_container(const std::string& name, bool small, const std::string& extra_fields = "");
  std::string make_volumes(bool with_waiting_claim);
  std::string make_selector();
  std::string make_node_term();
  std::string make_node_affinity();
  std::string make_pod_term();
  std::string make_pod_affinity(int required_percent);
  std::string make_spread_constraints();
  std::string make_tolerations();
  std::string make_profile();

  RandomSource random_;
  std::vector<std::string> zones_;
  std::vector<std::string> nodes_;
  std::vector<std::string> objects_;
  std::string scheduler_config_;
  int started_count_ = 0;
};

}  // namespace zonal::test
