#include "live/lab/control_plane.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <random>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "input/atomic_file.h"
#include "kube/watch.h"

namespace zonal::live::lab {
namespace {

using namespace std::chrono_literals;
using api::InputError;
using enum Component;

// Unix sockets in the private state directory. A TCP port would let every local user read and write etcd.
constexpr std::string_view kEtcdUrl = "unix://etcd:0";
constexpr std::string_view kEtcdPeerUrl = "unix://etcd-peer:0";

constexpr std::string_view kControllers =
    "cronjob,daemonset,deployment,disruption,endpointslice,ephemeral-volume,garbagecollector,horizontalpodautoscaling,"
    "job,namespace,nodelifecycle,persistentvolume-binder,podgc,replicaset,replicationcontroller,resourcequota,"
    "serviceaccount,statefulset,taint-eviction-controller";

constexpr std::string_view kDisabledAdmissionPlugins =
    "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection,PodSecurity";

std::size_t to_component_index(Component component) { return static_cast<std::size_t>(component); }

[[noreturn]] void fail_with_errno(std::string_view operation) {
  throw Error(fmt::format("cannot {}: {}", operation, std::strerror(errno)));
}

void write_private_file(const std::string& path, std::string_view text) {
  input::write_file(path, text, input::AtomicFileWriter::IfExists::kReplace, 0600);
}

std::string generate_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

std::string to_json_string(std::string_view text) { return JsonWriter().write_value(text).take_text(); }

std::string read_log_tail(const std::string& path) {
  constexpr std::size_t kMaxTailBytes = 1000;
  const std::string log = input::read_file(path);
  return log.size() <= kMaxTailBytes ? log : "..." + log.substr(log.size() - kMaxTailBytes);
}

}  // namespace

std::string get_name(Component component) {
  return std::array{"etcd", "kube-apiserver", "kube-controller-manager",
                    "kube-scheduler"}[to_component_index(component)];
}

std::optional<std::string> find_binary(const std::string& name, const std::string& kube_bin) {
  const auto path = find_program(
      name, kube_bin.empty() ? get_environment_variable("ZONAL_KUBE_BIN") + ":" + get_environment_variable("PATH")
                             : kube_bin);
  return path ? std::optional(std::filesystem::absolute(*path).string()) : std::nullopt;
}

std::string describe_missing_binaries(const std::string& kube_bin) {
  std::vector<std::string> missing;
  for (const Component component : kComponents) {
    if (!find_binary(get_name(component), kube_bin)) missing.push_back(get_name(component));
  }
  if (missing.empty()) return {};
  return fmt::format(
      "cannot find {} in {}. Run `make kube` in zonal's source, or install conda-forge's kubernetes-server and etcd, "
      "and specify their directory with --kube-bin or $ZONAL_KUBE_BIN",
      format_list(missing, kComponents.size()), kube_bin.empty() ? "$ZONAL_KUBE_BIN or $PATH" : kube_bin);
}

int find_free_port() {
  const FileDescriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, size) != 0 || ::getsockname(socket.get(), generic, &size) != 0) {
    fail_with_errno("listen on 127.0.0.1");
  }
  return ntohs(address.sin_port);
}

ControlPlane::StateDirectory::StateDirectory(std::string requested_path)
    : path(std::move(requested_path)), temporary(path.empty()) {
  if (temporary) {
    path = std::filesystem::temp_directory_path() / "zonal-lab-XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) fail_with_errno("create " + path);
  }
  path = std::filesystem::absolute(path);
  std::filesystem::create_directories(path);
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
}

ControlPlane::StateDirectory::~StateDirectory() {
  std::error_code ignored;
  if (temporary) std::filesystem::remove_all(path, ignored);
}

ControlPlane::ControlPlane(ControlPlaneOptions options)
    : options_(std::move(options)),
      directory_(options_.directory),
      port_(find_free_port()),
      url_(fmt::format("https://127.0.0.1:{}", port_)) {
  const std::string token = generate_token();
  write_private_file(get_directory() + "/tokens.csv", token + ",admin,admin,system:masters\n");
  write_kubeconfig(get_kubeconfig_path(), token);
  start(kEtcd);
  // Waits for the socket, because an API server that cannot reach etcd waits a second or more before it retries.
  wait_until("etcd", [this] { return ::access((get_directory() + "/etcd:0").c_str(), F_OK) == 0; }, 2min, 5ms);
  start(kApiServer);
}

ControlPlane::~ControlPlane() = default;

Flags ControlPlane::make_default_flags(Component component) const {
  if (component == kEtcd) {
    return {"--data-dir=etcd",
            fmt::format("--listen-client-urls={}", kEtcdUrl),
            fmt::format("--advertise-client-urls={}", kEtcdUrl),
            fmt::format("--listen-peer-urls={}", kEtcdPeerUrl),
            fmt::format("--initial-advertise-peer-urls={}", kEtcdPeerUrl),
            fmt::format("--initial-cluster=default={}", kEtcdPeerUrl),
            "--heartbeat-interval=20",
            "--election-timeout=100",
            "--quota-backend-bytes=8000000000",
            "--unsafe-no-fsync"};
  }
  if (component == kApiServer) {
    // The API server writes its serving key before it reads the token signing key, so one file serves as both.
    Flags flags = {fmt::format("--etcd-servers={}", kEtcdUrl),
                   fmt::format("--secure-port={}", port_),
                   "--bind-address=127.0.0.1",
                   "--advertise-address=127.0.0.1",
                   "--endpoint-reconciler-type=none",
                   "--cert-dir=.",
                   "--service-account-key-file=apiserver.key",
                   "--service-account-signing-key-file=apiserver.key",
                   "--service-account-issuer=https://kubernetes.default.svc",
                   "--service-cluster-ip-range=10.96.0.0/12",
                   "--token-auth-file=tokens.csv",
                   "--anonymous-auth=false",
                   "--authorization-mode=RBAC",
                   "--allow-privileged",
                   fmt::format("--disable-admission-plugins={}", kDisabledAdmissionPlugins)};
    flags.insert(flags.end(), options_.api_server_flags.begin(), options_.api_server_flags.end());
    return flags;
  }
  Flags flags = {"--kubeconfig=" + get_kubeconfig_path(),
                 "--leader-elect=false",
                 "--bind-address=127.0.0.1",
                 "--secure-port=0",
                 "--kube-api-qps=5000",
                 "--kube-api-burst=5000"};
  if (component == kControllerManager) {
    flags.push_back(fmt::format("--controllers={}", kControllers));
    // The controller manager creates this directory, by default under /usr.
    flags.emplace_back("--flex-volume-plugin-dir=flex");
  }
  return flags;
}

void ControlPlane::start(Component component, const Flags& flags) {
  const std::optional<std::string> program = find_binary(get_name(component), options_.kube_bin);
  if (!program) throw InputError(describe_missing_binaries(options_.kube_bin));
  kill(component);
  const FileDescriptor log(::open(get_log_path(component).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (log.get() < 0) fail_with_errno("write " + get_log_path(component));

  SubprocessOptions subprocess_options{
      .command = make_default_flags(component),
      // Inside a pod, these variables would connect the components to the enclosing cluster.
      .environment = {{"KUBERNETES_SERVICE_HOST", ""}, {"KUBECONFIG", ""}, {"no_proxy", "*"}, {"NO_PROXY", "*"}},
      .working_directory = get_directory(),
      .stdout_fd = log.get(),
      .stderr_fd = log.get()};
  subprocess_options.command.insert(subprocess_options.command.begin(), *program);
  subprocess_options.command.insert(subprocess_options.command.end(), flags.begin(), flags.end());
  processes_[to_component_index(component)] = std::make_unique<Subprocess>(subprocess_options);

  if (component == kApiServer) wait_for_api_server();
  if (component == kControllerManager) {
    wait_until("the controller manager", [this] {
      return client()
          .send_and_wait(kube::Request::make_get("/api/v1/namespaces/kube-system/serviceaccounts/default"))
          .is_ok();
    });
  }
}

void ControlPlane::wait_for_api_server() {
  wait_until("the API server's certificate",
             [this] { return ::access((get_directory() + "/apiserver.key").c_str(), F_OK) == 0; });
  if (!client_) client_ = std::make_unique<kube::Client>(kube::load_config({.kubeconfig = get_kubeconfig_path()}));
  wait_until("the API server", [this] {
    return client().send_and_wait({.path = "/readyz", .timeout = 5s}).is_ok() &&
           client().send_and_wait(kube::Request::make_get("/api/v1/namespaces/default")).is_ok();
  });
}

void ControlPlane::kill(Component component) { processes_[to_component_index(component)].reset(); }

const Subprocess& ControlPlane::get_process(Component component) const {
  return *processes_[to_component_index(component)];
}

std::string ControlPlane::get_log_path(Component component) const {
  return get_directory() + "/" + get_name(component) + ".log";
}

void ControlPlane::require_running() const {
  for (const Component component : kComponents) {
    if (!processes_[to_component_index(component)]) continue;
    if (const std::optional<int> status = get_process(component).wait_for(0ms)) {
      throw Error(fmt::format("{} ended with status {}. Its log ends:\n{}", get_name(component), *status,
                              read_log_tail(get_log_path(component))));
    }
  }
}

void ControlPlane::wait_until(std::string_view description, const std::function<bool()>& is_done,
                              std::chrono::milliseconds timeout, std::chrono::milliseconds interval) const {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!is_done()) {
    require_running();
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(fmt::format("timed out after {} s waiting for {}", timeout / 1s, description));
    }
    if (!kube::sleep_for(interval, options_.stop)) throw Error("interrupted");
  }
}

// Stores `token` in a separate file, so that the kubeconfig can be displayed safely.
void ControlPlane::write_kubeconfig(const std::string& path, std::string_view token) const {
  write_private_file(path + ".token", token);
  write_private_file(
      path, fmt::format(R"(apiVersion: v1
kind: Config
current-context: zonal-lab
contexts:
- name: zonal-lab
  context:
    cluster: zonal-lab
    user: zonal-lab
clusters:
- name: zonal-lab
  cluster:
    server: {}
    certificate-authority: {}
users:
- name: zonal-lab
  user:
    tokenFile: {}
)",
                        url_, to_json_string(get_directory() + "/apiserver.crt"), to_json_string(path + ".token")));
}

std::string ControlPlane::create_account_kubeconfig(std::string_view ns, std::string_view account) const {
  const std::string response_body = client().send_or_throw(kube::Request::make_create(
      kube::Resource{"", "v1", "serviceaccounts"}.get_path(ns, account, "token"),
      R"({"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","spec":{"expirationSeconds":86400}})"));
  std::string path = fmt::format("{}-{}-{}", get_kubeconfig_path(), ns, account);
  write_kubeconfig(path, JsonParser().parse(response_body)["status"]["token"].get_view());
  return path;
}

}  // namespace zonal::live::lab
