// The scheduler's options. Flags override a KubeSchedulerConfiguration, which overrides the defaults.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "api/scheduler_config.h"
#include "kube/config.h"

namespace zonal::live::scheduler {

inline constexpr std::string_view kDefaultSchedulerName = "zonal";

struct LeaderElectionOptions {
  bool enabled = true;
  std::string ns = "kube-system";
  std::string name;                                  // Defaults to the first profile's schedulerName.
  std::chrono::milliseconds lease_duration{15'000};  // How long candidates wait after the last observed renewal.
  std::chrono::milliseconds renew_deadline{10'000};  // How long a leader keeps writing without a successful renewal.
  std::chrono::milliseconds retry_period{2'000};
};

struct SchedulerOptions {
  kube::ConnectOptions connection;
  std::vector<api::Profile> profiles;  // One for each schedulerName that is served, or shadowed.
  bool shadow = false;
  std::string listen;
  double qps = 500;
  int burst = 1000;
  LeaderElectionOptions election;
  std::chrono::milliseconds initial_backoff{1'000};
  std::chrono::milliseconds max_backoff{10'000};
  std::chrono::milliseconds volume_timeout{600'000};

  [[nodiscard]] bool has_profile(std::string_view scheduler_name) const;
  [[nodiscard]] std::chrono::milliseconds compute_backoff(int failure_count) const;
};

// Throws an InputError that names the file and the field.
[[nodiscard]] SchedulerOptions read_scheduler_options(const std::string& config_path);

// Selects the profiles to serve, and validates the constraints that span several flags or fields.
void finalize_options(SchedulerOptions& options, const std::optional<std::string>& scheduler_name);

}  // namespace zonal::live::scheduler
