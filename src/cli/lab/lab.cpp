// zonal lab: manages a real, local control plane.
#include "live/lab/lab.h"

#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "cli/inputs.h"
#include "cli/lab/lab_flags.h"
#include "input/atomic_file.h"
#include "live/lab/session.h"

namespace zonal::cli {
namespace {

namespace lab = live::lab;

Flag make_directory_flag() { return {"--dir", "DIR", "Keep the lab in DIR/zonal-lab (default: ~/.local/state)"}; }

lab::LabSession make_lab_session(const Arguments& arguments) { return lab::LabSession(arguments.get_string("--dir")); }

ExitStatus run_lab_up(const Arguments& arguments) {
  const bool as_json = arguments.get_choice("--output", {"kubeconfig", "json"}) == "json";
  const lab::LabOptions options = read_lab_options(arguments, /*default_speed=*/1);
  const lab::LabSession session = make_lab_session(arguments);
  for (const std::string& note : session.start(read_manifests(arguments), options)) log_message(note);

  kube::Client client(session.load_connection_config());
  const std::vector<lab::ZoneNodes> zones = lab::list_zones(client);
  JsonWriter out(2);
  out.begin_object()
      .write_field("kubeconfig", session.get_kubeconfig_path())
      .write_field("server", client.get_config().server.url);
  out.write_key("zones").begin_object();
  std::vector<std::string> names;
  for (const lab::ZoneNodes& zone : zones) {
    out.write_key(zone.name).write_array(zone.nodes);
    if (!zone.name.empty()) names.push_back(zone.name);
  }
  print_output(as_json ? out.end_object().end_object().take_text() + "\n"
                       : input::read_file(session.get_kubeconfig_path()));
  log_message(fmt::format("The lab is up, with {}{}{}. To use it:\n  export KUBECONFIG={}",
                          format_count(std::ssize(names), "zone"), names.empty() ? "" : ": ", format_list(names, 10),
                          session.get_kubeconfig_path()));
  return ExitStatus::kClean;
}

ExitStatus run_lab_set_failed(const Arguments& arguments, bool failed) {
  kube::Client client(make_lab_session(arguments).load_connection_config());
  std::vector<std::string> nodes = lab::get_nodes_in_zones(lab::list_zones(client), arguments.get_values("zone"));
  nodes.insert(nodes.end(), arguments.get_values("--node").begin(), arguments.get_values("--node").end());
  if (nodes.empty()) throw api::InputError("name a zone, or a node with --node");
  lab::set_nodes_failed(client, nodes, failed);
  log_message(fmt::format("{} the heartbeats of {}.", failed ? "Stopped" : "Restarted", format_list(nodes, 6)));
  return ExitStatus::kClean;
}

std::vector<Flag> get_lab_target_flags() {
  return {{"zone", "ZONE", "The zones", Flag::Arity::kMany},
          {"--node", "NAME", "A single node; repeatable", Flag::Arity::kMany},
          make_directory_flag()};
}

const CommandRegistration kLabCommand([] {
  return Command{.name = "lab",
                 .help_order = 110,
                 .summary = "Try it on a real, local control plane",
                 .examples =
                     "  zonal lab up -f app.yaml > lab.kubeconfig\n"
                     "  zonal lab fail zone-a\n"
                     "  kubectl --kubeconfig lab.kubeconfig get pods -o wide --watch\n"
                     "  zonal lab down"};
});

const CommandRegistration kLabUpCommand([] {
  return Command{.name = "lab up",
                 .help_order = 111,
                 .summary = "Start a cluster on loopback, and print its kubeconfig",
                 .examples =
                     "  zonal lab up --zones a,b,c\n"
                     "  zonal lab up -f cluster.json --speed 10",
                 .flags = get_lab_flags(/*default_speed=*/1) + get_synthetic_cluster_flags() +
                          std::vector<Flag>{make_directory_flag(), make_output_flag({"kubeconfig", "json"})},
                 .run = run_lab_up};
});

const CommandRegistration kLabFailCommand([] {
  return Command{.name = "lab fail",
                 .help_order = 112,
                 .summary = "Stop the heartbeats of a zone's nodes",
                 .examples = "  zonal lab fail zone-a\n  zonal lab fail --node zone-b-1",
                 .flags = get_lab_target_flags(),
                 .run = [](const Arguments& arguments) { return run_lab_set_failed(arguments, true); }};
});

const CommandRegistration kLabRestoreCommand([] {
  return Command{.name = "lab restore",
                 .help_order = 113,
                 .summary = "Start the heartbeats of a zone's nodes again",
                 .examples = "  zonal lab restore zone-a",
                 .flags = get_lab_target_flags(),
                 .run = [](const Arguments& arguments) { return run_lab_set_failed(arguments, false); }};
});

const CommandRegistration kLabDownCommand([] {
  return Command{.name = "lab down",
                 .help_order = 115,
                 .summary = "Remove the zones, the control plane and its files",
                 .examples = "  zonal lab down",
                 .flags = {make_directory_flag()},
                 .run = [](const Arguments& arguments) {
                   make_lab_session(arguments).stop(log_message);
                   return ExitStatus::kClean;
                 }};
});

}  // namespace
}  // namespace zonal::cli
