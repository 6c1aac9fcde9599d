#include "input/atomic_directory.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "input/signal_block.h"

namespace zonal::input {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_write_error(const fs::path& path, int error_number) {
  throw fs::filesystem_error("", path, std::error_code(error_number, std::generic_category()));
}

// Stages files in a temporary directory inside `root`, then renames them into `root`. The destructor reverts the
// renames unless commit() completed.
class DirectoryTransaction {
 public:
  DirectoryTransaction(fs::path root, AtomicFileWriter::IfExists if_exists)
      : root_(std::move(root)), if_exists_(if_exists) {
    std::string pattern = root_ / ".zonal-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw_write_error(root_, errno);
    staging_ = pattern;
  }
  DirectoryTransaction(const DirectoryTransaction&) = delete;
  DirectoryTransaction& operator=(const DirectoryTransaction&) = delete;
  ~DirectoryTransaction() {
    std::error_code error;
    for (const auto& [from, to] : renames_ | std::views::reverse) {
      fs::rename(to, from, error);
      if (error) return;  // The staging directory holds the only copy of a replaced file.
    }
    fs::remove_all(staging_, error);
  }

  void stage_file(const fs::path& relative_path, std::string_view contents) {
    const fs::path path = staging_ / "new" / relative_path;
    fs::create_directories(path.parent_path());
    std::ofstream file(path, std::ios::binary);
    file << contents;
    file.close();
    if (!file) throw_write_error(path, errno);
  }

  void commit() {
    merge_directory(staging_ / "new", root_);
    renames_.clear();
  }

 private:
  void merge_directory(const fs::path& source, const fs::path& destination) {
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(source), {})) {
      const fs::path target = destination / entry.filename();
      if (fs::is_directory(entry) && fs::is_directory(target)) {
        merge_directory(entry, target);
        continue;
      }
      if (fs::exists(fs::symlink_status(target))) {
        if (fs::is_directory(entry)) throw_write_error(target, ENOTDIR);
        if (fs::is_directory(target)) throw_write_error(target, EISDIR);
        if (if_exists_ == AtomicFileWriter::IfExists::kFail) {
          throw WriteError(fmt::format("{} exists, so nothing was written; choose another directory, or pass --force",
                                       target.string()));
        }
        rename_entry(target, staging_ / std::to_string(renames_.size()));
      }
      rename_entry(entry, target);
    }
  }

  void rename_entry(const fs::path& from, const fs::path& to) {
    fs::rename(from, to);
    renames_.emplace_back(from, to);
  }

  fs::path root_;
  fs::path staging_;
  AtomicFileWriter::IfExists if_exists_;
  std::vector<std::pair<fs::path, fs::path>> renames_;  // The undo log.
};

}  // namespace

void write_directory(const fs::path& directory, std::span<const RelativeFile> files,
                     AtomicFileWriter::IfExists if_exists) {
  const ScopedSignalBlock signal_block;
  try {
    const fs::path destination = fs::weakly_canonical(fs::absolute(directory));
    fs::path root = destination;
    while (!fs::exists(root)) root = root.parent_path();
    DirectoryTransaction transaction(root, if_exists);
    for (const auto& [path, contents] : files)
      transaction.stage_file((destination / path).lexically_relative(root), contents);
    transaction.commit();
  } catch (const fs::filesystem_error& error) {
    throw WriteError(
        fmt::format("{}: cannot be written, and was left as it was: {}", directory.string(), error.code().message()));
  }
}

}  // namespace zonal::input
