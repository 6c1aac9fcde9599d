// zonal snapshot: saves the live cluster, without its secrets.
#include "kube/snapshot/snapshot.h"

#include <fmt/core.h>

#include "base/string_format.h"
#include "cli/connection.h"
#include "cli/inputs.h"
#include "input/atomic_file.h"

namespace zonal::cli {
namespace {

ExitStatus run_snapshot(const Arguments& arguments) {
  const bool as_yaml = arguments.get_choice("--output", {"json", "yaml"}) == "yaml";
  const std::string path = arguments.get_string("--out", "-");
  input::AtomicFileWriter file(path);  // Opened first, so that an invalid path fails before a long read.
  kube::Snapshot snapshot;
  if (!arguments.has_value("--filename") || arguments.is_enabled("--live")) {
    kube::Client client(kube::load_config(read_connect_options(arguments)), kube::kReadLimits);
    snapshot.add_cluster(client);
  }
  for (const std::string& each : arguments.get_values("--filename")) snapshot.add_path(each);
  snapshot.write(as_yaml ? kube::Snapshot::Format::kYaml : kube::Snapshot::Format::kJson, file);

  if (path != "-") {
    fmt::print(stderr, "Saved {} in {}.\n", format_count(static_cast<std::int64_t>(snapshot.size()), "object"),
               escape_for_terminal(path));
  }
  if (const std::vector<std::string>& forbidden = snapshot.provenance().forbidden_kinds; !forbidden.empty()) {
    fmt::print(stderr,
               "warning: this user may not list {}. The snapshot says so, and verdicts that depend on them will be "
               "unknown. The ClusterRole in deploy/reader.yaml allows all that zonal reads.\n",
               format_list(forbidden, forbidden.size()));
  }
  return ExitStatus::kClean;
}

const CommandRegistration kSnapshotCommand([] {
  return Command{.name = "snapshot",
                 .help_order = 100,
                 .summary = "Save the live cluster, without its secrets",
                 .examples =
                     "  zonal snapshot --out cluster.json\n"
                     "  zonal snapshot --context prod | gzip > prod.json.gz\n"
                     "  zonal snapshot -f dump.yaml --out safe.json",
                 .flags = std::vector<Flag>{{"--out", "FILE", "Write this file atomically (default: stdout)"},
                                            make_output_flag({"json", "yaml"}),
                                            {"-f,--filename", "PATH",
                                             "Trim these objects, not the cluster's; repeatable", Flag::Arity::kMany},
                                            {"--live", "", "Read the current cluster too", Flag::Arity::kNoValue}} +
                          get_connection_flags(),
                 .run = run_snapshot};
});

}  // namespace
}  // namespace zonal::cli
