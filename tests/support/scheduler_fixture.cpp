#include "support/scheduler_fixture.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "api/decode/decode.h"
#include "input/atomic_file.h"
#include "live/lab/bulk.h"

namespace zonal::test {
namespace {

using namespace std::chrono_literals;
namespace lab = live::lab;

Subprocess spawn_process(const std::string& directory, std::vector<std::string> command,
                         const std::vector<std::string>& flags) {
  const auto open_output = [&](const char* name) {
    return FileDescriptor(::open((directory + name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  };
  const FileDescriptor out = open_output("/out");
  const FileDescriptor log = open_output("/log");
  command.insert(command.end(), flags.begin(), flags.end());
  return Subprocess({.command = command, .stdout_fd = out.get(), .stderr_fd = log.get()});
}

double parse_number_after(const std::string& text, const std::string& label) {
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::stod(text.substr(at + label.size()));
}

std::string get_object_path(std::string_view kind, std::string_view name) {
  const bool is_cluster_scoped = kind == "Node" || kind == "Namespace" || kind == "PersistentVolume";
  return kube::get_resource(kind).get_path(is_cluster_scoped ? "" : kind == "Lease" ? "kube-system" : "default", name);
}

}  // namespace

SchedulerProcess::SchedulerProcess(const std::string& kubeconfig, const std::vector<std::string>& flags)
    : address_(fmt::format("127.0.0.1:{}", lab::find_free_port())),
      http_({.server = {.url = "http://" + address_}}),
      child_(spawn_process(directory_, {ZONAL_PROGRAM, "scheduler", "--kubeconfig", kubeconfig, "--listen", address_},
                           flags)) {}

SchedulerProcess::~SchedulerProcess() {
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) fmt::print("{}{}", read_log(), read_stdout());
}

int SchedulerProcess::stop() const {
  send_signal(SIGTERM);
  return child_.wait_for(30s).value_or(-1);
}

int SchedulerProcess::get_http_status(const std::string& path) {
  return http_.send_and_wait({.path = path, .timeout = 5s}).status;
}

double SchedulerProcess::get_metric(const std::string& series) {
  return parse_number_after(http_.send_and_wait({.path = "/metrics", .timeout = 30s}).body, "\n" + series + " ");
}

std::string SchedulerProcess::read_stdout() const { return input::read_file(directory_ + "/out"); }
std::string SchedulerProcess::read_log() const { return input::read_file(directory_ + "/log"); }

double SchedulerProcess::get_resident_mb() const {
  return parse_number_after(input::read_file(fmt::format("/proc/{}/status", child_.pid())), "VmRSS:") / 1024;
}

lab::ControlPlane& SchedulerFixture::get_control_plane() {
  static const auto shared = [] {
    auto control_plane = std::make_unique<lab::ControlPlane>();
    for (const std::string name : {"scheduler", "shadow"})
      test::create_from_yaml(control_plane->client(), input::read_file(ZONAL_SOURCE_DIR "/deploy/" + name + ".yaml"));
    test::create_from_yaml(
        control_plane->client(),
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}");
    return control_plane;
  }();
  return *shared;
}

void SchedulerFixture::SetUp() { ZONAL_NEEDS_KUBE(); }

void SchedulerFixture::TearDown() {
  if (!lab::describe_missing_binaries().empty()) return;
  for (const auto component : {lab::Component::kScheduler, lab::Component::kControllerManager})
    get_control_plane().kill(component);
  for (const char* kind : {"Pod", "PersistentVolumeClaim", "PodDisruptionBudget"})
    lab::delete_collection(get_client(), kind, "default");
  for (const char* kind : {"Node", "PersistentVolume"}) lab::delete_collection(get_client(), kind);
  patch_object("Lease", "zonal", R"({"spec":{"holderIdentity":""}})");
}

void SchedulerFixture::patch_object(std::string_view kind, std::string_view name, const std::string& json) {
  get_client().send_or_throw(kube::Request::make_patch(get_object_path(kind, name), json));
}

void SchedulerFixture::delete_object(std::string_view kind, std::string_view name) {
  get_client().send_or_throw(kube::Request::make_delete(get_object_path(kind, name), lab::kDeleteImmediately));
}

std::string SchedulerFixture::read_object(std::string_view kind, std::string_view name) {
  return get_client().send_or_throw(kube::Request::make_get(get_object_path(kind, name)));
}

api::Pod SchedulerFixture::get_pod(std::string_view name) {
  api::Pool pool;
  return *std::get<api::Shared<api::Pod>>(
      api::decode_object(JsonParser().parse(read_object("Pod", name)), {.pool = pool}));
}

void SchedulerFixture::wait_until(std::string_view description, const std::function<bool()>& is_done) {
  get_control_plane().wait_until(description, is_done, 2min);
}

std::string SchedulerFixture::wait_for_node(std::string_view name) {
  wait_until(fmt::format("a node for {}", name), [&] { return !get_pod(name).node.empty(); });
  return get_pod(name).node;
}

std::string SchedulerFixture::wait_for_message(std::string_view name) {
  wait_until(fmt::format("a message for {}", name), [&] { return !get_pod(name).unschedulable_message.empty(); });
  return get_pod(name).unschedulable_message;
}

std::unique_ptr<SchedulerProcess> SchedulerFixture::start_scheduler(const Flags& flags) {
  Flags all = flags;
  if (std::ranges::none_of(flags, [](const std::string& each) { return each.starts_with("--leader-elect"); }))
    all.emplace_back("--leader-elect=false");
  const bool is_shadow = std::ranges::count(flags, "--shadow") > 0;
  auto running = std::make_unique<SchedulerProcess>(
      get_control_plane().create_account_kubeconfig("kube-system", is_shadow ? "zonal-shadow" : "zonal-scheduler"),
      all);
  wait_until("the scheduler to be ready", [&] { return running->get_http_status("/readyz") == 200; });
  return running;
}

std::unique_ptr<SchedulerProcess> SchedulerFixture::start_shadow() { return start_scheduler({"--shadow"}); }

std::string make_node_yaml(std::string_view name, std::string_view zone, int cpus, std::string_view extra_fields,
                           std::string_view pool) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, "
      "topology.kubernetes.io/zone: {1}, pool: {4}}}}}, spec: {{{3}}}, "
      "status: {{allocatable: {{cpu: '{2}', memory: 64Gi, pods: '110'}}}}}}\n",
      name, zone, cpus, extra_fields, pool);
}

std::string make_pod_yaml(std::string_view name, std::string_view cpu, std::string_view extra_fields,
                          std::string_view app, std::string_view scheduler) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: default, labels: {{app: {}}}}}, spec: "
      "{{schedulerName: {}, containers: [{{name: main, image: app, resources: {{requests: {{cpu: '{}'}}}}}}], {}}}}}\n",
      name, app, scheduler, cpu, extra_fields);
}

}  // namespace zonal::test
