// The JSON of a plan's objects. Templates use absl::Substitute's $0 to $9, and no name in a plan needs escaping.
#pragma once

#include <cstdint>
#include <string>

#include "generate/cluster_plan.h"

namespace zonal::generate {

inline constexpr const char* kDiskDriver = "ebs.csi.aws.com";

// Synthetic identifiers, derived deterministically from `name`.
[[nodiscard]] std::string hash_to_hex(const std::string& name, std::size_t digits);
[[nodiscard]] std::string make_uid(const std::string& name);
[[nodiscard]] std::string format_timestamp(int seconds);  // `seconds` is relative to the cluster's creation.

[[nodiscard]] std::string format_node_name(const ClusterPlan& plan, int node);
[[nodiscard]] std::string format_node_address(int node);

// Formats one application's JSON, and caches the fragments that all its pods share.
class AppFormatter {
 public:
  AppFormatter(const ClusterPlan& plan, const App& app, DetailLevel detail);

  [[nodiscard]] const std::string& revision() const { return revision_; }
  [[nodiscard]] std::string format_selector(const std::string& revision = "") const;
  [[nodiscard]] std::string format_pod_template(const std::string& revision = "") const;
  [[nodiscard]] std::string format_pod_name(int replica) const;
  // `serial` is the pod's index among all pods, and determines its address and creation time.
  void append_pod(std::string& out, int replica, int serial) const;

 private:
  [[nodiscard]] std::string format_labels(const std::string& revision) const;
  [[nodiscard]] std::string format_affinity(const std::string& pinned_node) const;
  [[nodiscard]] std::string format_placement() const;
  [[nodiscard]] std::string format_containers(const std::string& mounts) const;
  [[nodiscard]] std::string format_tolerations(bool admitted) const;
  [[nodiscard]] std::string format_owner() const;
  void append_status(std::string& out, const std::string& name, int node, int serial) const;

  const ClusterPlan& plan_;
  const App& app_;
  bool full_;
  std::string revision_;
  std::string owner_;
  std::string pod_labels_;
  std::string pod_spec_;
  std::string affinity_;
};

}  // namespace zonal::generate
