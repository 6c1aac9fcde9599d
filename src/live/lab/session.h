// A lab that outlives the command that started it. One background process owns the lab and locks a file in the lab's
// directory. The lock, which the kernel releases when that process exits, is the only record of its pid.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "kube/config.h"
#include "live/lab/lab.h"

namespace zonal::live::lab {

using LogCallback = std::function<void(std::string_view message)>;

class LabSession {
 public:
  explicit LabSession(const std::string& directory);  // An empty `directory` means $XDG_STATE_HOME/zonal-lab.

  // Starts the lab, waits until it is stable and returns its notes. The caller must be single-threaded. On failure,
  // throws InputError and leaves no process running.
  std::vector<std::string> start(const Manifests& manifests, LabOptions options) const;
  // Removes the zones in reverse order, then the control plane and the files. Also cleans up after a crash.
  void stop(const LogCallback& log_message) const;

  [[nodiscard]] std::string get_kubeconfig_path() const { return directory_ + "/kubeconfig"; }
  [[nodiscard]] kube::ClientConfig load_connection_config() const;  // Throws InputError if no lab is running.

 private:
  [[nodiscard]] std::string get_lock_path() const { return directory_ + "/zonal-lab.lock"; }
  [[nodiscard]] std::optional<pid_t> find_lock_owner() const;
  [[nodiscard]] FileDescriptor lock_directory() const;
  [[noreturn]] void run_daemon(const Manifests& manifests, LabOptions options, FileDescriptor status_pipe) const;
  void remove_zones(const LogCallback& log_message) const;
  void remove_files() const;

  std::string directory_;
};

// Converts SIGINT, SIGTERM and SIGHUP to a stop request, so that a lab can clean up. Construct it before any other
// thread starts.
class SignalHandler {
 public:
  SignalHandler();
  [[nodiscard]] std::stop_token get_stop_token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread listener_;
};

}  // namespace zonal::live::lab
