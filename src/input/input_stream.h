// A byte stream with lookahead.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace zonal::input {

class InputStream {
 public:
  explicit InputStream(std::string name) : name_(std::move(name)) {}
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;
  virtual ~InputStream() = default;

  // read() and peek() return fewer than `size` bytes only at the end of the input.
  std::size_t read(char* into, std::size_t size);
  std::string_view peek(std::size_t size);

  // `size` must not exceed the size that peek() last returned.
  void skip(std::size_t size) { lookahead_start_ += size; }
  void unread(std::string_view bytes);
  [[nodiscard]] std::string read_all();

  [[nodiscard]] const std::string& name() const { return name_; }
  // The offset in the input before decompression and conversion.
  [[nodiscard]] virtual std::uint64_t get_position() const = 0;
  // Throws an InputError prefixed with name() and, unless it is 0, `line`.
  [[noreturn]] void throw_error(std::uint32_t line, std::string_view problem) const;

 private:
  virtual std::size_t read_some(char* into, std::size_t size) = 0;  // Returns 0 at the end of the input.
  std::size_t read_fully(char* into, std::size_t size);

  std::string name_;
  std::string lookahead_;
  std::size_t lookahead_start_ = 0;
  bool ended_ = false;
};

// A `path` of "-" is standard input. gzip data is decompressed.
[[nodiscard]] std::unique_ptr<InputStream> open_file(const std::string& path);
// `text` must outlive the stream.
[[nodiscard]] std::unique_ptr<InputStream> open_text(std::string_view text, std::string_view name);
// Skips a byte order mark, and converts UTF-16, which PowerShell writes, to UTF-8.
[[nodiscard]] std::unique_ptr<InputStream> convert_to_utf8(std::unique_ptr<InputStream> source);

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace zonal::input
