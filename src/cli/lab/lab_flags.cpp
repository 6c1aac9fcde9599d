#include "cli/lab/lab_flags.h"

#include <fmt/core.h>

#include "base/string_format.h"
#include "cli/connection.h"
#include "cli/inputs.h"
#include "kube/snapshot/snapshot.h"
#include "live/lab/synthetic_cluster.h"
#include "report/assumptions.h"

namespace zonal::cli {

namespace lab = live::lab;

// At a higher speed, a heartbeat delayed by a busy machine would be detected as a node failure.
constexpr int kMaxSpeed = 20;

std::vector<Flag> get_lab_flags(int default_speed) {
  return std::vector<Flag>{
             {"-f,--filename", "PATH", "Manifests or a snapshot to load; repeatable", Flag::Arity::kMany},
             {"-n,--namespace", "NAME", "Objects with no namespace go into this one"},
             {"--speed", "N", fmt::format("Make timers and tolerations N times shorter (default {})", default_speed)},
             {"--kube-bin", "DIR",
              "Where etcd and the Kubernetes servers are (default: "
              "$ZONAL_KUBE_BIN, $PATH)"},
             {"--live", "", "Load a snapshot of the current cluster, which is only read", Flag::Arity::kNoValue}} +
         get_connection_flags();
}

lab::LabOptions read_lab_options(const Arguments& arguments, int default_speed) {
  lab::LabOptions options{
      .control_plane = {.kube_bin = arguments.get_string("--kube-bin")},
      .speed = static_cast<int>(arguments.get_integer("--speed", 1, kMaxSpeed).value_or(default_speed))};
  if (const std::string missing = lab::describe_missing_binaries(options.control_plane.kube_bin); !missing.empty()) {
    throw api::InputError(missing);
  }
  return options;
}

lab::Manifests read_manifests(const Arguments& arguments) {
  lab::Manifests manifests(arguments.get_string("--namespace", "default"));
  if (arguments.is_enabled("--live")) {
    kube::Client client(kube::load_config(read_connect_options(arguments)), kube::kReadLimits);
    kube::Snapshot snapshot;
    snapshot.add_cluster(client);
    const Origin origin{.file = std::make_shared<const std::string>(client.get_config().server.url)};
    snapshot.for_each_object([&](std::string_view object) { manifests.add(std::string(object), origin); });
  }
  for (const std::string& path : arguments.get_values("--filename")) manifests.add_path(path);
  if (const std::string cluster =
          lab::add_synthetic_cluster(manifests, read_simulation_options(arguments).synthetic_cluster);
      !cluster.empty()) {
    log_message(report::format_synthetic_cluster_sentence(cluster));
  }
  return manifests;
}

void log_message(std::string_view message) { fmt::print(stderr, "{}\n", escape_for_terminal(message)); }

}  // namespace zonal::cli
