// Runs subprocesses: credential plugins and the lab's control plane.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace zonal {

using KeyValueList = std::vector<std::pair<std::string, std::string>>;

[[nodiscard]] std::string get_environment_variable(const char* name);  // Empty if not set.

// Searches `search_path`, a list of directories in $PATH format. A `name` that contains a slash is used as the path.
[[nodiscard]] std::optional<std::string> find_program(const std::string& name, std::string_view search_path);

class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] std::string read_to_end() const;

 private:
  int number_;
};

struct Pipe {
  Pipe();
  FileDescriptor read_end;
  FileDescriptor write_end;
};

struct SubprocessOptions {
  std::vector<std::string> command;  // The first element is the program's path.
  KeyValueList environment;          // Overrides the parent's environment.
  std::string working_directory;     // If empty, inherited from the parent.
  bool reads_stdin = false;
  int stdout_fd = -1;  // -1 inherits the parent's descriptor.
  int stderr_fd = -1;
};

// A running subprocess. It is killed by the destructor, or by the kernel if the parent process exits first.
class Subprocess {
 public:
  explicit Subprocess(const SubprocessOptions& options);  // Throws an InputError if it cannot be started.
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void send_signal(int number) const;
  // Returns the exit status in the shell's convention, or nullopt if the process is still running after `timeout`.
  [[nodiscard]] std::optional<int> wait_for(std::chrono::milliseconds timeout) const;
  [[nodiscard]] int wait() const { return status_.get(); }

 private:
  pid_t pid_ = -1;
  std::shared_future<int> status_;
  std::thread parent_thread_;  // PR_SET_PDEATHSIG fires when the thread that forked exits, not the process.
};

struct SubprocessResult {
  int status = 0;
  std::string text;
};

// Runs a program to completion and captures its stdout.
[[nodiscard]] SubprocessResult run_subprocess(SubprocessOptions options);

}  // namespace zonal
