// A complete cluster on the loopback interface: the real control plane, fake kubelets, a fake provisioner and the
// user's objects.
#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "live/lab/control_plane.h"
#include "live/lab/fake_kubelet.h"
#include "live/lab/manifests.h"
#include "live/lab/provisioner.h"
#include "simulate/simulation_options.h"

namespace zonal::live::lab {

struct LabOptions {
  ControlPlaneOptions control_plane;
  // Divisor for the node controller's timers and all tolerationSeconds. The pod garbage collector's timers are not
  // configurable.
  int speed = 1;
  bool runs_scheduler = true;
};

[[nodiscard]] simulate::Timers make_scaled_timers(int speed);

// Writes the KubeSchedulerConfiguration `config`, which is JSON, to scheduler.json in the directory of `plane`.
// Replaces its clientConnection, which could point to the user's real cluster, and removes its extenders.
void write_scheduler_config(const ControlPlane& plane, std::string_view config);

class Lab {
 public:
  Lab(const Manifests& manifests, const LabOptions& options);

  // Waits until every pod is Ready or unschedulable and the controllers are idle, or until `should_abort` returns true.
  void wait_until_stable(const std::function<bool()>& should_abort = {});

  [[nodiscard]] ControlPlane& control_plane() { return control_plane_; }
  [[nodiscard]] kube::Client& get_client() { return control_plane_.client(); }
  [[nodiscard]] int speed() const { return speed_; }
  // Describes the input that the lab cannot reproduce.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  int speed_;
  ControlPlane control_plane_;
  FakeKubelets kubelets_;
  FakeProvisioner provisioner_;
  std::vector<std::string> notes_;
};

struct ZoneNodes {
  std::string name;  // Empty for the nodes without a zone.
  std::vector<std::string> nodes;
};

[[nodiscard]] std::vector<ZoneNodes> list_zones(kube::Client& client);  // Sorted by name.
// Throws an InputError that lists `zones` if one of `names` is not in `zones`.
[[nodiscard]] std::vector<std::string> get_nodes_in_zones(const std::vector<ZoneNodes>& zones,
                                                          std::span<const std::string> names);
void delete_nodes(kube::Client& client, std::span<const std::string> nodes);

}  // namespace zonal::live::lab
