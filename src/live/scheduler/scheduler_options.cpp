#include "live/scheduler/scheduler_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "api/decode/decode.h"
#include "base/abseil.h"
#include "base/string_format.h"
#include "input/atomic_file.h"
#include "input/yaml/yaml.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;
using api::InputError;

void read_duration(Json value, std::chrono::milliseconds& into) {
  if (!value) return;
  absl::Duration duration;
  if (!absl::ParseDuration(value.get_string(), &duration) || duration < absl::ZeroDuration() ||
      duration > absl::Hours(24))
    value.throw_error("must be a duration of up to a day, such as 15s");
  if (duration > absl::ZeroDuration()) into = absl::ToChronoMilliseconds(duration);
}

void read_seconds(Json value, std::chrono::milliseconds& into) {
  if (!value) return;
  if (value.get_int32() < 1) value.throw_error("must be at least 1");
  into = std::chrono::seconds(value.get_int32());
}

void read_election(Json json, LeaderElectionOptions& election) {
  election.enabled = json["leaderElect"].get_bool(election.enabled);
  election.name = json["resourceName"].get_view();
  if (!json["resourceNamespace"].get_view().empty()) election.ns = json["resourceNamespace"].get_view();
  read_duration(json["leaseDuration"], election.lease_duration);
  read_duration(json["renewDeadline"], election.renew_deadline);
  read_duration(json["retryPeriod"], election.retry_period);
}

void read_service_options(Json config, SchedulerOptions& options) {
  const Json client = config["clientConnection"];
  options.connection.kubeconfig = client["kubeconfig"].get_view();
  if (client["qps"].get_double() != 0) options.qps = std::max(client["qps"].get_double(), 0.0);
  if (client["burst"].get_int32() > 0) options.burst = client["burst"].get_int32();
  read_election(config["leaderElection"], options.election);
  read_seconds(config["podInitialBackoffSeconds"], options.initial_backoff);
  read_seconds(config["podMaxBackoffSeconds"], options.max_backoff);
  for (const Json profile : config["profiles"].get_items()) {
    for (const Json plugin : profile["pluginConfig"].get_items()) {
      if (plugin["name"].get_view() == "VolumeBinding")
        read_seconds(plugin["args"]["bindTimeoutSeconds"], options.volume_timeout);
    }
  }
}

// Serving default-scheduler requires an explicit flag, so that kube-scheduler's configuration file is safe to reuse.
void choose_profiles(SchedulerOptions& options, const std::optional<std::string>& name) {
  std::vector<api::Profile>& profiles = options.profiles;
  if (profiles.empty()) profiles.emplace_back();
  const auto find_profile = [&](std::string_view profile_name) {
    return std::ranges::find(profiles, profile_name, &api::Profile::scheduler_name);
  };
  if (options.shadow && !name) return;

  const std::string selected_name = name.value_or(std::string(kDefaultSchedulerName));
  if (find_profile(selected_name) == profiles.end()) {
    if (const auto default_profile = find_profile(api::kDefaultScheduler); default_profile != profiles.end()) {
      default_profile->scheduler_name = selected_name;
    } else if (name) {
      throw InputError(fmt::format("--scheduler-name: the configuration has no profile named \"{}\"", selected_name));
    }
  }
  std::erase_if(profiles, [&](const api::Profile& each) {
    return each.scheduler_name != selected_name && (name || each.scheduler_name == api::kDefaultScheduler);
  });
}

}  // namespace

bool SchedulerOptions::has_profile(std::string_view scheduler_name) const {
  return std::ranges::find(profiles, scheduler_name, &api::Profile::scheduler_name) != profiles.end();
}

std::chrono::milliseconds SchedulerOptions::compute_backoff(int failure_count) const {
  return std::min(initial_backoff * (1 << std::clamp(failure_count - 1, 0, 16)), max_backoff);
}

SchedulerOptions read_scheduler_options(const std::string& config_path) {
  const std::string text = input::convert_yaml_to_json(input::read_file(config_path), config_path);
  JsonParser parser;
  const Json json = parser.parse(text);
  api::Pool pool;
  const api::Object object =
      api::decode_object(json, {.pool = pool, .origin = {std::make_shared<std::string>(config_path)}});
  const auto* config = std::get_if<api::Shared<api::SchedulerConfig>>(&object);
  if (config == nullptr) throw InputError(config_path + ": this is not a KubeSchedulerConfiguration");
  SchedulerOptions options{.profiles = (*config)->profiles};
  try {
    read_service_options(json, options);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", config_path, error.what()));
  }
  return options;
}

void finalize_options(SchedulerOptions& options, const std::optional<std::string>& scheduler_name) {
  choose_profiles(options, scheduler_name);
  for (const api::Profile& profile : options.profiles) {
    // Events use the name as their reportingController.
    if (!api::is_label_key(profile.scheduler_name)) {
      throw InputError(
          fmt::format("\"{}\" cannot be a scheduler's name: it must be a valid label key", profile.scheduler_name));
    }
    // Shadow mode allows unknown plugins: they can only reject more nodes, which causes no false disagreement.
    if (!profile.foreign_plugins.empty() && !options.shadow) {
      throw InputError(fmt::format("the profile \"{}\" needs {}, which zonal cannot run", profile.scheduler_name,
                                   format_list(profile.foreign_plugins)));
    }
  }
  LeaderElectionOptions& election = options.election;
  if (options.shadow) election.enabled = false;
  if (election.name.empty()) election.name = options.profiles.front().scheduler_name;
  if (!election.enabled) return;
  if (election.retry_period <= 0ms || election.renew_deadline <= election.retry_period ||
      election.lease_duration <= election.renew_deadline) {
    throw InputError("leader election needs lease duration > renew deadline > retry period > 0");
  }
  if (election.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") != std::string::npos) {
    throw InputError(
        fmt::format("\"{}\" cannot name a Lease: give another with --leader-elect-resource-name", election.name));
  }
}

}  // namespace zonal::live::scheduler
