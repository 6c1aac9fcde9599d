// A real Kubernetes control plane on the loopback interface. Its processes terminate when the ControlPlane is destroyed
// or zonal exits.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/subprocess.h"
#include "kube/client.h"

namespace zonal::live::lab {

enum class Component : std::uint8_t { kEtcd, kApiServer, kControllerManager, kScheduler };
inline constexpr std::array kComponents = {Component::kEtcd, Component::kApiServer, Component::kControllerManager,
                                           Component::kScheduler};
[[nodiscard]] std::string get_name(Component component);  // Returns the executable's name.

// Searches only `kube_bin` if it is non-empty; otherwise searches $ZONAL_KUBE_BIN, then $PATH.
[[nodiscard]] std::optional<std::string> find_binary(const std::string& name, const std::string& kube_bin = {});
// Returns an error message that lists the components that are not installed, or "" if all are installed.
[[nodiscard]] std::string describe_missing_binaries(const std::string& kube_bin = {});

using Flags = std::vector<std::string>;

struct ControlPlaneOptions {
  // For data, logs and keys. If empty, a temporary directory is created, and removed with the control plane.
  std::string directory;
  std::string kube_bin;
  Flags api_server_flags;
  std::stop_token stop;  // A stop request aborts any wait with an error.
};

// The admission plugins that taint new Nodes, require a ServiceAccount or add volume finalizers are disabled, so
// objects work unmodified whether or not controllers run. Failures throw an Error that quotes the component's log.
class ControlPlane {
 public:
  // Starts etcd and the API server, and waits until they are ready.
  explicit ControlPlane(ControlPlaneOptions options = {});
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  ~ControlPlane();

  // Starts or restarts `component`. `flags` are appended to the default flags, and override them. Waits until the API
  // server or controller manager is ready, but does not wait for the scheduler. The API server keeps its address, keys
  // and data.
  void start(Component component, const Flags& flags = {});
  void kill(Component component);  // Simulates a crash.
  [[nodiscard]] const Subprocess& get_process(Component component) const;
  [[nodiscard]] std::string get_log_path(Component component) const;
  void require_running() const;  // Throws if a component that was started and not killed has exited.

  // Polls `is_done` every `interval`. Throws if `timeout` expires or a component exits.
  void wait_until(std::string_view description, const std::function<bool()>& is_done,
                  std::chrono::milliseconds timeout = std::chrono::minutes(2),
                  std::chrono::milliseconds interval = std::chrono::milliseconds(50)) const;

  [[nodiscard]] const std::string& get_directory() const { return directory_.path; }
  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] kube::Client& client() const { return *client_; }  // Authenticated as the administrator.
  [[nodiscard]] std::string get_kubeconfig_path() const { return get_directory() + "/kubeconfig"; }
  // Writes a kubeconfig with the permissions of the existing ServiceAccount `ns`/`account`, and returns its path.
  [[nodiscard]] std::string create_account_kubeconfig(std::string_view ns, std::string_view account) const;

 private:
  struct StateDirectory {
    explicit StateDirectory(std::string requested_path);
    StateDirectory(const StateDirectory&) = delete;
    StateDirectory& operator=(const StateDirectory&) = delete;
    ~StateDirectory();
    std::string path;
    bool temporary;
  };

  [[nodiscard]] Flags make_default_flags(Component component) const;
  void write_kubeconfig(const std::string& path, std::string_view token) const;
  void wait_for_api_server();

  ControlPlaneOptions options_;
  StateDirectory directory_;
  int port_;
  std::string url_;
  std::array<std::unique_ptr<Subprocess>, kComponents.size()> processes_;
  std::unique_ptr<kube::Client> client_;
};

// Returns a TCP port on 127.0.0.1 that was unused at the time of the call.
[[nodiscard]] int find_free_port();

}  // namespace zonal::live::lab
