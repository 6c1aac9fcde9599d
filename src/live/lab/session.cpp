#include "live/lab/session.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <ranges>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "kube/watch.h"

namespace zonal::live::lab {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using api::InputError;

// A user-specified directory may contain other files, so the lab uses its own subdirectory.
std::string resolve_lab_directory(const std::string& requested_path) {
  if (!requested_path.empty()) return fs::absolute(requested_path) / "zonal-lab";
  std::string state = get_environment_variable("XDG_STATE_HOME");
  if (state.empty()) {
    if (get_environment_variable("HOME").empty())
      throw InputError("$HOME is not set: specify a directory for the lab with --dir");
    state = get_environment_variable("HOME") + "/.local/state";
  }
  return fs::absolute(state) / "zonal-lab";
}

void write_all(const FileDescriptor& to, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(to.get(), text.data(), text.size());
    if (count <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(count));
  }
}

// A reader of the command's output blocks until every process has closed the inherited pipes.
void close_descriptors_except(int kept_fd) {
  const int null_fd = ::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(null_fd, stream);
  ::close_range(STDERR_FILENO + 1, kept_fd - 1, 0);
  ::close_range(kept_fd + 1, ~0U, 0);
}

}  // namespace

LabSession::LabSession(const std::string& directory) : directory_(resolve_lab_directory(directory)) {}

std::optional<pid_t> LabSession::find_lock_owner() const {
  const FileDescriptor file(::open(get_lock_path().c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock{.l_type = F_WRLCK};
  if (::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  if (lock.l_pid <= 0) throw InputError(directory_ + ": this lab runs in another container");
  return lock.l_pid;
}

FileDescriptor LabSession::lock_directory() const {
  if (fs::exists(directory_) && !fs::is_empty(directory_) && !fs::exists(get_lock_path())) {
    throw InputError(directory_ + ": this directory contains something other than a lab; specify another with --dir");
  }
  fs::create_directories(directory_);
  FileDescriptor file(::open(get_lock_path().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0) throw InputError(fmt::format("{}: {}", get_lock_path(), std::strerror(errno)));
  if (const struct flock lock{.l_type = F_WRLCK}; ::fcntl(file.get(), F_SETLK, &lock) != 0) {
    throw InputError(
        fmt::format("a lab is already up in {}: run `zonal lab down`, or start another with --dir", directory_));
  }
  for (const fs::directory_entry& stale_entry : fs::directory_iterator(directory_)) {
    if (stale_entry.path() != get_lock_path()) fs::remove_all(stale_entry);
  }
  return file;
}

void LabSession::remove_files() const {
  std::error_code ignored;
  if (fs::exists(get_lock_path(), ignored)) fs::remove_all(directory_, ignored);
}

std::vector<std::string> LabSession::start(const Manifests& manifests, LabOptions options) const {
  Pipe status_pipe;
  const pid_t pid = ::fork();
  if (pid < 0) throw InputError(fmt::format("cannot start the lab: {}", std::strerror(errno)));
  if (pid == 0) run_daemon(manifests, std::move(options), std::move(status_pipe.write_end));
  status_pipe.write_end = FileDescriptor();

  const std::string text = status_pipe.read_end.read_to_end();
  JsonParser parser;
  const Json result = text.empty() ? Json() : parser.parse(text);
  if (result["notes"]) return result["notes"].get_strings();
  ::waitpid(pid, nullptr, 0);
  throw InputError(result ? result["error"].get_string() : "the lab's process was killed while it started");
}

void LabSession::run_daemon(const Manifests& manifests, LabOptions options, FileDescriptor status_pipe) const {
  ::setsid();
  // During startup, the lab terminates if the parent command exits.
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  std::signal(SIGPIPE, SIG_IGN);
  close_descriptors_except(status_pipe.get());
  const SignalHandler signal_handler;
  options.control_plane.directory = directory_;
  options.control_plane.stop = signal_handler.get_stop_token();
  FileDescriptor lock;
  JsonWriter result;
  try {
    lock = lock_directory();
    Lab lab(manifests, options);
    lab.wait_until_stable();
    ::prctl(PR_SET_PDEATHSIG, 0);
    write_all(status_pipe, result.begin_object().write_key("notes").write_array(lab.notes()).end_object().take_text());
    status_pipe = FileDescriptor();
    // A partial control plane would give misleading results, so all components stop if one exits. The logs remain until
    // `zonal lab down`.
    while (kube::sleep_for(500ms, signal_handler.get_stop_token())) lab.control_plane().require_running();
  } catch (const std::exception& error) {
    if (status_pipe.get() >= 0) {
      if (lock.get() >= 0) remove_files();
      write_all(status_pipe,
                JsonWriter().begin_object().write_key("error").write_value(error.what()).end_object().take_text());
    }
  }
  ::_exit(0);
}

kube::ClientConfig LabSession::load_connection_config() const {
  if (!find_lock_owner())
    throw InputError(fmt::format("no lab is up in {}: start one with `zonal lab up`", directory_));
  return kube::load_config({.kubeconfig = get_kubeconfig_path(), .request_timeout = 10s});
}

void LabSession::remove_zones(const LogCallback& log_message) const {
  try {
    kube::Client client(load_connection_config());
    const std::vector<ZoneNodes> zones = list_zones(client);
    for (const ZoneNodes& zone : std::views::reverse(zones)) {
      delete_nodes(client, zone.nodes);
      log_message(fmt::format("Removed {} ({}).", zone.name.empty() ? "the nodes in no zone" : "zone " + zone.name,
                              format_count(std::ssize(zone.nodes), "node")));
    }
  } catch (const Error& error) {
    log_message(fmt::format("The zones are removed with the control plane, which does not respond: {}", error.what()));
  }
}

void LabSession::stop(const LogCallback& log_message) const {
  if (!find_lock_owner()) {
    log_message(fs::exists(get_lock_path()) ? "The lab had already stopped. Removed its files." : "No lab is up.");
    return remove_files();
  }
  remove_zones(log_message);
  const auto kill_deadline = std::chrono::steady_clock::now() + 10s;
  while (const std::optional<pid_t> pid = find_lock_owner()) {
    if (::kill(*pid, std::chrono::steady_clock::now() < kill_deadline ? SIGTERM : SIGKILL) != 0 && errno != ESRCH) {
      throw InputError(fmt::format("cannot stop the lab's process {}: {}", *pid, std::strerror(errno)));
    }
    std::this_thread::sleep_for(20ms);
  }
  remove_files();
  log_message("Removed the control plane.");
}

SignalHandler::SignalHandler() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::jthread([this, signals](const std::stop_token& stop) {
    constexpr timespec kPoll{.tv_nsec = 100'000'000};
    while (!stop.stop_requested()) {
      if (::sigtimedwait(&signals, nullptr, &kPoll) > 0) source_.request_stop();
    }
  });
}

}  // namespace zonal::live::lab
