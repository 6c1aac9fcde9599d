// Random nodes and workloads, for comparing predictions with the real controllers' response to an outage or a change.
#pragma once

#include <string>
#include <vector>

#include "support/random_cluster.h"

namespace zonal::test {

class RandomWorkloads {
 public:
  explicit RandomWorkloads(std::uint64_t seed);

  [[nodiscard]] const std::vector<std::string>& objects() const { return objects_; }  // JSON.
  [[nodiscard]] const std::vector<std::string>& zones() const { return zones_; }
  [[nodiscard]] const std::vector<std::string>& nodes() const { return nodes_; }

 private:
  void add_object(const std::string& yaml);
  void add_workload(const std::string& name);
  std::string make_pod_spec(const std::string& name);
  std::string make_spread_constraint(const std::string& name, const std::string& key);
  std::string make_affinity(const std::string& name);
  std::string make_tolerations();

  RandomSource random_;
  bool has_tight_capacity_;       // If true, replacement pods compete for resources.
  bool uses_default_toleration_;  // Some pods keep the default 300 s toleration, which makes an outage long.
  std::vector<std::string> zones_;
  std::vector<std::string> nodes_;
  std::vector<std::string> names_;
  std::vector<std::string> objects_;
};

}  // namespace zonal::test
