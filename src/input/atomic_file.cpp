#include "input/atomic_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "input/limits.h"
#include "input/signal_block.h"

namespace zonal::input {
namespace {

namespace fs = std::filesystem;

// Returns the descriptor of this process that `path` refers to, or -1. The descriptor must be duplicated, not reopened,
// since the shell may have opened it for appending.
int parse_descriptor_path(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view directory : {"/dev/fd/", "/proc/self/fd/"}) {
    const std::string_view number = path.substr(std::min(directory.size(), path.size()));
    if (path.starts_with(directory) && !number.empty() && number.size() < 8 &&
        number.find_first_not_of("0123456789") == std::string_view::npos) {
      return std::stoi(std::string(number));
    }
  }
  return -1;
}

std::string make_temp_path(const fs::path& target) {
  static std::atomic<unsigned> temp_file_count = 0;
  return target.parent_path() / fmt::format(".zonal-{}-{}.tmp", getpid(), temp_file_count++);
}

}  // namespace

std::string read_file(const std::string& path) {
  const auto throw_read_error = [&path](std::string_view reason) {
    throw api::InputError(fmt::format("{}: cannot be read: {}", path, reason));
  };
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw_read_error(std::strerror(errno));
  std::string bytes;
  char buffer[16384];
  while (const std::size_t bytes_read = std::fread(buffer, 1, sizeof buffer, file.get())) {
    if (bytes.size() + bytes_read > kMaxBufferedFileBytes) {
      throw_read_error(fmt::format("it is larger than the limit of {} MiB", kMaxBufferedFileBytes / kMiB));
    }
    bytes.append(buffer, bytes_read);
  }
  if (std::ferror(file.get()) != 0) throw_read_error(std::strerror(errno));
  return bytes;
}

AtomicFileWriter::AtomicFileWriter(std::string path, IfExists if_exists, unsigned mode)
    : path_(std::move(path)), if_exists_(if_exists) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (const int inherited = parse_descriptor_path(path_); inherited >= 0) {
    descriptor_ = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (exists && if_exists == IfExists::kFail) {
    errno = EEXIST;
  } else if (!exists || access(path_.c_str(), W_OK) == 0) {
    open_temp_file(mode);
    if (exists && descriptor_ >= 0) fchmod(descriptor_, existing.st_mode & (mode == 0666 ? 0777 : mode));
  }
  if (descriptor_ < 0) throw_error();
}

void AtomicFileWriter::open_temp_file(unsigned mode) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path_, error), error);
  if (error || target.empty()) {
    errno = error ? error.value() : ENOENT;
    return;
  }
  target_ = target;
  // An O_TMPFILE file is deleted however the process exits. Linking it later requires /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor_ >= 0) return;
  }
  temp_path_ = make_temp_path(target);  // Some file systems, such as NFS, lack O_TMPFILE.
  descriptor_ = open(temp_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
}

AtomicFileWriter::~AtomicFileWriter() {
  close(descriptor_);
  if (!temp_path_.empty()) unlink(temp_path_.c_str());
}

void AtomicFileWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw_error();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFileWriter::commit() {
  if (target_.empty()) return;
  if (fdatasync(descriptor_) != 0) throw_error();
  const ScopedSignalBlock signal_block;
  const bool must_not_exist = if_exists_ == IfExists::kFail;
  if (temp_path_.empty()) {
    // linkat() never replaces an existing file, so concurrent writers cannot both create the target.
    const std::string name = must_not_exist ? target_ : make_temp_path(target_);
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) throw_error();
    if (!must_not_exist) temp_path_ = name;
  } else if (must_not_exist && access(target_.c_str(), F_OK) == 0) {
    errno = EEXIST;
    throw_error();
  }
  if (!temp_path_.empty() && std::rename(temp_path_.c_str(), target_.c_str()) != 0) throw_error();
  temp_path_.clear();
  target_.clear();
}

void AtomicFileWriter::throw_error() const {
  throw WriteError(errno == EEXIST ? fmt::format("{}: already exists, and was left as it is", path_)
                                   : fmt::format("{}: cannot be written: {}", path_, std::strerror(errno)));
}

void write_file(const std::string& path, std::string_view bytes, AtomicFileWriter::IfExists if_exists, unsigned mode) {
  AtomicFileWriter file(path, if_exists, mode);
  file.write(bytes);
  file.commit();
}

}  // namespace zonal::input
