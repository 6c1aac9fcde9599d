// Times the commands against a real API server: bench_live_read ZONAL [NODES]. Each node has 10 bound pods.
#include <fmt/core.h>

#include <chrono>

#include "generate/generate.h"
#include "live/lab/control_plane.h"
#include "live/lab/preload.h"

namespace zonal {
namespace {

void time_commands(const std::string& zonal, int nodes) {
  live::lab::ControlPlane plane;
  std::vector<std::string> objects;
  generate::generate_cluster(
      {.nodes = nodes, .bound = nodes * 10, .pending = 0, .detail = generate::DetailLevel::kLean},
      [&objects](std::string_view text) { objects.emplace_back(text); });
  preload_objects(plane, objects);
  const auto time_command = [&](const std::string& description, std::vector<std::string> command) {
    command.insert(command.end(), {"--kubeconfig", plane.get_kubeconfig_path()});
    const auto start_time = std::chrono::steady_clock::now();
    const int status = run_subprocess({.command = std::move(command)}).status;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_time;
    if (status == 2) throw api::InputError(description + " failed");
    fmt::print("{:<48}{:8.2f} s\n", fmt::format("{}, {} nodes, live", description, nodes), elapsed.count());
  };
  time_command("snapshot, on a cold server", {zonal, "snapshot"});
  for (const char* command : {"snapshot", "drill", "place", "traffic", "check"})
    time_command(command, {zonal, command});
  time_command("kubectl get nodes,pods", {live::lab::find_binary("kubectl").value_or("kubectl"), "get", "nodes,pods",
                                          "-A", "-o", "json", "--cache-dir", plane.get_directory() + "/cache"});
}

}  // namespace
}  // namespace zonal

int main(int argc, char** argv) try {
  if (argc < 2) throw zonal::api::InputError("usage: bench_live_read ZONAL [NODES]");
  zonal::time_commands(argv[1], argc > 2 ? std::stoi(argv[2]) : 5000);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
