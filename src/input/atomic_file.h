// Reads entire files, and writes files atomically.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace zonal::input {

// Returns the contents of `path`, up to 256 MiB. Throws an InputError that names the path and the cause.
[[nodiscard]] std::string read_file(const std::string& path);

// The path is not modified until commit(), so a full disk, an exception or Ctrl-C preserves the previous contents. "-",
// devices and pipes cannot be replaced, and are written directly. Failures throw a WriteError.
class AtomicFileWriter {
 public:
  enum class IfExists : std::uint8_t { kReplace, kFail };

  // A new file gets `mode` minus the umask. A replaced file retains its permissions, masked by `mode` unless `mode` is
  // the default.
  explicit AtomicFileWriter(std::string path, IfExists if_exists = IfExists::kReplace, unsigned mode = 0666);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  ~AtomicFileWriter();

  void write(std::string_view bytes);  // Unbuffered, so pass large chunks.
  void commit();

 private:
  void open_temp_file(unsigned mode);
  [[noreturn]] void throw_error() const;

  std::string path_;
  std::string target_;     // `path_` with symlinks resolved. Empty when writing directly.
  std::string temp_path_;  // Empty while the temporary file is unnamed (O_TMPFILE).
  IfExists if_exists_;
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::string_view bytes,
                AtomicFileWriter::IfExists if_exists = AtomicFileWriter::IfExists::kReplace, unsigned mode = 0666);

}  // namespace zonal::input
