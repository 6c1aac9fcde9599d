#include "cli/inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/config.h"
#include "base/error.h"
#include "cli/connection.h"

namespace zonal::cli {
namespace {

using Arity = Flag::Arity;

constexpr int kMaxNodesPerZone = 50'000;

api::Resources read_node_size(const Arguments& arguments) {
  api::Resources size;
  for (const std::string& item : arguments.get_comma_list("--node-size")) {
    const std::size_t equals_index = item.find('=');
    const auto amount =
        equals_index == std::string::npos ? std::nullopt : api::Quantity::parse(item.substr(equals_index + 1));
    if (!amount || amount->milli < 0 || equals_index == 0) {
      throw api::InputError(fmt::format("--node-size: \"{}\" is not like cpu=4 or memory=16Gi", item));
    }
    size[item.substr(0, equals_index)] = *amount;
  }
  return size;
}

void read_synthetic_cluster_spec(const Arguments& arguments, simulate::SyntheticClusterSpec& cluster_spec) {
  for (const std::string& zone : arguments.get_comma_list("--zones")) {
    if (!api::is_label_value(zone)) throw api::InputError(fmt::format("--zones: \"{}\" is not a label value", zone));
    if (std::ranges::find(cluster_spec.zones, zone) == cluster_spec.zones.end()) cluster_spec.zones.push_back(zone);
  }
  cluster_spec.nodes_per_zone = arguments.get_integer("--nodes-per-zone", 1, kMaxNodesPerZone);
  cluster_spec.node_size = read_node_size(arguments);
}

void read_timers(const Arguments& arguments, simulate::Timers& timers) {
  const auto read_duration = [&](std::string_view flag, Time& time) {
    time = arguments.get_duration(flag).value_or(time);
  };
  read_duration("--node-monitor-period", timers.node_monitor_period);
  read_duration("--node-monitor-grace-period", timers.node_monitor_grace);
  read_duration("--pod-start-up", timers.start_up);
  read_duration("--scale-up-delay", timers.scale_up);
  timers.eviction_rate = arguments.get_number("--node-eviction-rate").value_or(timers.eviction_rate);
  timers.secondary_eviction_rate =
      arguments.get_number("--secondary-node-eviction-rate").value_or(timers.secondary_eviction_rate);
  timers.unhealthy_zone_share =
      arguments.get_number("--unhealthy-zone-threshold").value_or(timers.unhealthy_zone_share);
  timers.large_zone_size = static_cast<int>(
      arguments.get_integer("--large-cluster-size-threshold", 0, INT32_MAX).value_or(timers.large_zone_size));
}

}  // namespace

std::vector<Flag> get_input_flags() {
  return std::vector<Flag>{
             {"-f,--filename", "PATH", "A file, a directory or -; repeatable. Default: the current cluster",
              Arity::kMany},
             {"-n,--namespace", "NAME", "Report on this namespace only; objects with none go into it"},
             {"--live", "", "Read the current cluster too, and merge the files into it", Arity::kNoValue}} +
         get_connection_flags();
}

std::vector<Flag> get_simulation_flags() {
  return std::vector<Flag>{{"--seed", "N", "The random seed for ties and races (default 1)"},
                           {"--config", "PATH",
                            "Minimum ready pods, operators and node pools (default .zonal.yaml, if there is one)"}} +
         get_synthetic_cluster_flags();
}

std::vector<Flag> get_synthetic_cluster_flags() {
  return {{"--zones", "A,B,C", "For input with no Nodes: the zones to generate"},
          {"--nodes-per-zone", "N", "For input with no Nodes: how many to generate in each zone"},
          {"--node-size", "cpu=4,memory=16Gi", "For input with no Nodes: what each can allocate"}};
}

std::vector<Flag> get_timing_flags() {
  return {{"--recover-within", "TIME", "A later recovery is slow (default 15m)"},
          {"--pod-start-up", "TIME", "From binding to Ready (default 0s)"},
          {"--scale-up-delay", "TIME", "From unschedulable to an autoscaler's new node (default 3m)"},
          {"--node-monitor-period", "TIME", "As for kube-controller-manager (default 5s)"},
          {"--node-monitor-grace-period", "TIME", "The same (default 50s)"},
          {"--node-eviction-rate", "RATE", "The same (default 0.1)"},
          {"--secondary-node-eviction-rate", "RATE", "The same (default 0.01)"},
          {"--large-cluster-size-threshold", "N", "The same (default 50)"},
          {"--unhealthy-zone-threshold", "SHARE", "The same (default 0.55)"}};
}

Flag make_output_flag(const std::vector<std::string_view>& formats) {
  std::string help = fmt::format("{} (default)", formats.front());
  for (std::size_t i = 1; i < formats.size(); ++i)
    help.append(i + 1 < formats.size() ? ", " : " or ").append(formats[i]);
  return {.names = "-o,--output", .value_name = "FORMAT", .help = help, .choices = {formats.begin(), formats.end()}};
}

std::vector<Flag> get_run_flags() {
  return {{"--runs", "N", "Seeds to try (default 20, or 3 for over 2,000 pods)"},
          {"--after", "STEP",
           "What happens first; repeatable: outage=ZONE (fails and returns), fail=ZONE, shift=ZONE, drain=ZONE, "
           "rollout=WORKLOAD, scale=WORKLOAD:N",
           Flag::Arity::kMany},
          {"--scale-up", "", "Let node autoscalers add nodes (default; --scale-up=false stops them)",
           Flag::Arity::kNoValue},
          {"--threads", "N", "Worker threads (default: automatic). Results do not depend on it"}};
}

std::optional<std::string> read_config_path(const Arguments& arguments) {
  return arguments.has_value("--config") ? std::optional(arguments.get_string("--config")) : std::nullopt;
}

simulate::SimulationOptions read_simulation_options(const Arguments& arguments) {
  simulate::SimulationOptions options = app::read_config(read_config_path(arguments));
  options.seed = arguments.get_integer("--seed", 0, INT64_MAX).value_or(1);
  options.recover_within = arguments.get_duration("--recover-within").value_or(options.recover_within);
  read_synthetic_cluster_spec(arguments, options.synthetic_cluster);
  read_timers(arguments, options.timers);
  return options;
}

app::Request read_request(const Arguments& arguments) {
  return {.paths = arguments.get_values("--filename"),
          .reads_cluster = !arguments.has_value("--filename") || arguments.is_enabled("--live"),
          .connection = read_connect_options(arguments),
          .ns = arguments.get_string("--namespace"),
          .simulation = read_simulation_options(arguments),
          .runs = {.runs = arguments.get_integer("--runs", 1, 10'000),
                   .scales_up = arguments.is_enabled("--scale-up", true),
                   .threads = static_cast<int>(arguments.get_integer("--threads", 1, 256).value_or(0))},
          .steps = arguments.get_values("--after")};
}

std::optional<double> read_max_load(const Arguments& arguments) {
  const std::optional<double> max_load = arguments.get_number("--max-load");
  if (max_load && *max_load < 1) throw api::InputError("--max-load: must be at least 1, which is the mean");
  return max_load;
}

VerdictSet read_failing_verdicts(const Arguments& arguments, bool are_fixable) {
  if (!arguments.has_value("--fail-on")) return kFailureVerdicts;
  VerdictSet verdicts;
  for (const std::string& name : arguments.get_comma_list("--fail-on")) {
    std::vector<std::string_view> allowed;
    for (const VerdictProperties& each : kVerdicts) {
      if (are_fixable && !each.is_fixable) continue;
      allowed.push_back(each.rule.id);
      if (each.rule.id == name) verdicts.insert(each.verdict);
    }
    if (!are_fixable) allowed.emplace_back("none");
    if (!std::ranges::contains(allowed, name))
      throw api::InputError(fmt::format("--fail-on: \"{}\" is not one of {}", name, fmt::join(allowed, ", ")));
  }
  return verdicts;
}

}  // namespace zonal::cli
