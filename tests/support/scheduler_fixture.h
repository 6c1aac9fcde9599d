// Runs `zonal scheduler` against a real API server, with only the RBAC permissions in deploy/.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"
#include "base/json.h"
#include "support/harness.h"

namespace zonal::test {

class SchedulerProcess {
 public:
  SchedulerProcess(const std::string& kubeconfig, const std::vector<std::string>& flags);
  ~SchedulerProcess();  // Prints the scheduler's log if the test has failed.

  void send_signal(int number) const { child_.send_signal(number); }
  [[nodiscard]] int stop() const;  // Sends SIGTERM. Returns the exit status, or -1 on timeout.
  [[nodiscard]] int get_http_status(const std::string& path);
  // `series` includes its labels, as in /metrics. Returns 0 if it is absent.
  [[nodiscard]] double get_metric(const std::string& series);
  [[nodiscard]] double get_bind_count() {
    return get_metric(R"(scheduler_schedule_attempts_total{profile="zonal",result="scheduled"})");
  }
  [[nodiscard]] bool is_leader() { return get_metric(R"(leader_election_master_status{name="zonal"})") == 1; }
  [[nodiscard]] std::string read_stdout() const;
  [[nodiscard]] std::string read_log() const;
  [[nodiscard]] double get_resident_mb() const;

 private:
  std::string directory_ = create_temp_directory();
  std::string address_;
  kube::Client http_;
  Subprocess child_;
};

// The tests of one program share a control plane. Each test starts with no nodes, pods or volumes.
class SchedulerFixture : public ::testing::Test {
 protected:
  using Flags = std::vector<std::string>;

  void SetUp() override;
  void TearDown() override;

  static live::lab::ControlPlane& get_control_plane();
  static kube::Client& get_client() { return get_control_plane().client(); }
  static void create_objects(std::string_view yaml) { test::create_from_yaml(get_client(), yaml); }
  static void patch_object(std::string_view kind, std::string_view name, const std::string& json);
  static void delete_object(std::string_view kind, std::string_view name);
  static std::string read_object(std::string_view kind, std::string_view name = {});
  static api::Pod get_pod(std::string_view name);
  static void wait_until(std::string_view description, const std::function<bool()>& is_done);
  static std::string wait_for_node(std::string_view name);     // Returns the node that the pod is bound to.
  static std::string wait_for_message(std::string_view name);  // Returns the pod's PodScheduled message.

  // Both return once the scheduler is ready. Leader election is off unless `flags` enable it.
  static std::unique_ptr<SchedulerProcess> start_scheduler(const Flags& flags = {});
  static std::unique_ptr<SchedulerProcess> start_shadow();
};

// Each returns one YAML document. `extra_fields` is flow-style YAML that is added to the spec.
[[nodiscard]] std::string make_node_yaml(std::string_view name, std::string_view zone, int cpus,
                                         std::string_view extra_fields = {}, std::string_view pool = "stable");
[[nodiscard]] std::string make_pod_yaml(std::string_view name, std::string_view cpu, std::string_view extra_fields = {},
                                        std::string_view app = "plain", std::string_view scheduler = "zonal");

}  // namespace zonal::test
