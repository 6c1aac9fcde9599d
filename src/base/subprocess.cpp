#include "base/subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ranges>

#include "base/error.h"

namespace zonal {
namespace {

std::vector<std::string> merge_environment(const KeyValueList& added) {
  std::vector<std::string> entries;
  for (char** each = environ; *each != nullptr; ++each) entries.emplace_back(*each);
  for (const auto& [name, value] : added) {
    const std::string prefix = name + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    entries.push_back(prefix + value);
  }
  return entries;
}

std::vector<char*> to_c_string_array(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Runs between fork and exec, where nothing may allocate or lock.
[[noreturn]] void exec_child(const SubprocessOptions& options, char** arguments, char** variables, pid_t parent,
                             int error_fd) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(127);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (!options.reads_stdin) ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  if (options.stdout_fd >= 0) ::dup2(options.stdout_fd, STDOUT_FILENO);
  if (options.stderr_fd >= 0) ::dup2(options.stderr_fd, STDERR_FILENO);
  // libcurl's sockets are not closed on exec, and a child that held one would keep its connection alive.
  ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  if (options.working_directory.empty() || ::chdir(options.working_directory.c_str()) == 0)
    ::execve(arguments[0], arguments, variables);
  const auto reason = static_cast<char>(errno);
  ::_exit(::write(error_fd, &reason, 1) == 1 ? 127 : 126);
}

pid_t spawn_child(const SubprocessOptions& options) {
  std::vector<std::string> command = options.command;
  std::vector<std::string> entries = merge_environment(options.environment);
  std::vector<char*> arguments = to_c_string_array(command);
  std::vector<char*> variables = to_c_string_array(entries);
  Pipe failure;
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid == 0) exec_child(options, arguments.data(), variables.data(), parent, failure.write_end.get());
  int reason = errno;
  if (pid > 0) {
    failure.write_end = FileDescriptor();
    const std::string error_bytes = failure.read_end.read_to_end();
    if (error_bytes.empty()) return pid;
    reason = static_cast<unsigned char>(error_bytes[0]);
    ::waitpid(pid, nullptr, 0);
  }
  throw api::InputError(fmt::format("cannot run {}: {}", command[0], std::strerror(reason)));
}

// Does not reap the child, so that its pid cannot be reused while a Subprocess still holds it.
int await_exit(pid_t pid) {
  siginfo_t info{};
  while (::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

}  // namespace

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::string> find_program(const std::string& name, std::string_view search_path) {
  const auto is_executable = [](const std::string& path) {
    struct stat file_status{};
    return ::stat(path.c_str(), &file_status) == 0 && S_ISREG(file_status.st_mode) && ::access(path.c_str(), X_OK) == 0;
  };
  if (name.contains('/')) return is_executable(name) ? std::optional(name) : std::nullopt;
  for (const auto directory : std::views::split(search_path, ':')) {
    std::string path = fmt::format("{}/{}", std::string_view(directory.begin(), directory.end()), name);
    if (!directory.empty() && is_executable(path)) return path;
  }
  return std::nullopt;
}

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) ::close(number_);
}

std::string FileDescriptor::read_to_end() const {
  std::string text;
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t count = ::read(number_, buffer.data(), buffer.size());
    if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EINTR)) return text;
  }
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw api::InputError(fmt::format("pipe: {}", std::strerror(errno)));
  read_end = FileDescriptor(ends[0]);
  write_end = FileDescriptor(ends[1]);
}

Subprocess::Subprocess(const SubprocessOptions& options) {
  std::packaged_task<pid_t()> starter([&options] { return spawn_child(options); });
  const std::shared_future<pid_t> started = starter.get_future();
  std::packaged_task<int()> waiter([started] { return await_exit(started.get()); });
  status_ = waiter.get_future();
  parent_thread_ = std::thread([begin = std::move(starter), end = std::move(waiter)]() mutable {
    begin();
    end();
  });
  try {
    pid_ = started.get();
  } catch (...) {
    parent_thread_.join();
    throw;
  }
}

Subprocess::~Subprocess() {
  send_signal(SIGKILL);
  parent_thread_.join();
  ::waitpid(pid_, nullptr, 0);
}

void Subprocess::send_signal(int number) const { ::kill(pid_, number); }

std::optional<int> Subprocess::wait_for(std::chrono::milliseconds timeout) const {
  return status_.wait_for(timeout) == std::future_status::ready ? std::optional(status_.get()) : std::nullopt;
}

SubprocessResult run_subprocess(SubprocessOptions options) {
  Pipe pipe;
  options.stdout_fd = pipe.write_end.get();
  const Subprocess child(options);
  pipe.write_end = FileDescriptor();
  std::string text = pipe.read_end.read_to_end();
  return {child.wait(), std::move(text)};
}

}  // namespace zonal
