#include "input/input_stream.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "input/limits.h"

namespace zonal::input {
namespace {

class FileInputStream final : public InputStream {
 public:
  explicit FileInputStream(const std::string& path) : InputStream(path == "-" ? "stdin" : path) {
    const int descriptor =
        path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) throw_error(0, fmt::format("cannot be read: {}", std::strerror(errno)));
    // A larger pipe buffer lets the writer continue while a batch is decoded. The call fails harmlessly on other file
    // types.
    fcntl(descriptor, F_SETPIPE_SZ, static_cast<int>(kMiB));
    file_ = gzdopen(descriptor, "rb");
    if (file_ == nullptr) throw std::bad_alloc();
    gzbuffer(file_, 32 << 10);
  }
  ~FileInputStream() override { gzclose_r(file_); }

  [[nodiscard]] std::uint64_t get_position() const override {
    const z_off_t offset = gzoffset(file_);
    return offset >= 0 ? offset : gztell(file_);  // A pipe has no offset.
  }

 private:
  std::size_t read_some(char* into, std::size_t size) override {
    const int bytes_read = gzread(file_, into, static_cast<unsigned>(std::min(size, kMaxObjectBytes)));
    if (bytes_read > 0) return bytes_read;
    int error = Z_OK;
    gzerror(file_, &error);
    if (error == Z_ERRNO) throw_error(0, fmt::format("cannot be read: {}", std::strerror(errno)));
    if (error != Z_OK) throw_error(0, error == Z_BUF_ERROR ? "the gzip data is truncated" : "the gzip data is corrupt");
    return 0;
  }

  gzFile file_ = nullptr;
};

class StringInputStream final : public InputStream {
 public:
  StringInputStream(std::string_view text, std::string_view name) : InputStream(std::string(name)), text_(text) {}
  [[nodiscard]] std::uint64_t get_position() const override { return position_; }

 private:
  std::size_t read_some(char* into, std::size_t size) override {
    const std::size_t bytes_read = text_.copy(into, size, position_);
    position_ += bytes_read;
    return bytes_read;
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

class Utf16InputStream final : public InputStream {
 public:
  explicit Utf16InputStream(std::unique_ptr<InputStream> raw)
      : InputStream(raw->name()), raw_(std::move(raw)), converter_(iconv_open("UTF-8", "UTF-16")) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1)
      throw_error(0, "is UTF-16, which this system cannot convert");
  }
  ~Utf16InputStream() override { iconv_close(converter_); }
  [[nodiscard]] std::uint64_t get_position() const override { return raw_->get_position(); }

 private:
  std::size_t read_some(char* into, std::size_t size) override {
    if (consumed_bytes_ == converted_.size()) convert_next_chunk();
    const std::size_t bytes_read = converted_.copy(into, size, consumed_bytes_);
    consumed_bytes_ += bytes_read;
    return bytes_read;
  }

  void convert_next_chunk() {
    const std::string_view raw = raw_->peek(std::size_t{64} << 10);
    converted_.resize(raw.size() * 2);
    char* in = const_cast<char*>(raw.data());
    char* out = converted_.data();
    std::size_t in_left = raw.size();
    std::size_t out_left = converted_.size();
    // iconv() stops at an incomplete surrogate pair, which is an error only if the next call also makes no progress.
    iconv(converter_, &in, &in_left, &out, &out_left);
    if (in_left > 0 && out == converted_.data()) throw_error(0, "the UTF-16 text is corrupt or truncated");
    raw_->skip(raw.size() - in_left);
    converted_.resize(converted_.size() - out_left);
    consumed_bytes_ = 0;
  }

  std::unique_ptr<InputStream> raw_;
  iconv_t converter_;
  std::string converted_;
  std::size_t consumed_bytes_ = 0;
};

}  // namespace

std::size_t InputStream::read_fully(char* into, std::size_t size) {
  std::size_t filled = 0;
  while (filled < size && !ended_) {
    const std::size_t bytes_read = read_some(into + filled, size - filled);
    ended_ = bytes_read == 0;
    filled += bytes_read;
  }
  return filled;
}

std::size_t InputStream::read(char* into, std::size_t size) {
  const std::size_t from_lookahead = lookahead_.copy(into, size, lookahead_start_);
  lookahead_start_ += from_lookahead;
  return from_lookahead + read_fully(into + from_lookahead, size - from_lookahead);
}

std::string_view InputStream::peek(std::size_t size) {
  const std::size_t buffered = lookahead_.size() - lookahead_start_;
  if (buffered < size && !ended_) {
    lookahead_.erase(0, lookahead_start_);
    lookahead_start_ = 0;
    lookahead_.resize(size);
    lookahead_.resize(buffered + read_fully(lookahead_.data() + buffered, size - buffered));
  }
  return std::string_view(lookahead_).substr(lookahead_start_, size);
}

void InputStream::unread(std::string_view bytes) {
  lookahead_.replace(0, lookahead_start_, bytes);
  lookahead_start_ = 0;
}

std::string InputStream::read_all() {
  std::string all;
  for (std::string_view chunk; !(chunk = peek(std::size_t{16} << 10)).empty(); skip(chunk.size())) {
    if (all.size() + chunk.size() > kMaxBufferedFileBytes) {
      throw_error(0, fmt::format("is larger than the limit of {} MiB", kMaxBufferedFileBytes / kMiB));
    }
    all += chunk;
  }
  return all;
}

void InputStream::throw_error(std::uint32_t line, std::string_view problem) const {
  throw api::InputError(line == 0 ? fmt::format("{}: {}", name_, problem)
                                  : fmt::format("{}:{}: {}", name_, line, problem));
}

std::unique_ptr<InputStream> open_file(const std::string& path) { return std::make_unique<FileInputStream>(path); }

std::unique_ptr<InputStream> open_text(std::string_view text, std::string_view name) {
  return std::make_unique<StringInputStream>(text, name);
}

std::unique_ptr<InputStream> convert_to_utf8(std::unique_ptr<InputStream> source) {
  const std::string_view start = source->peek(kByteOrderMark.size());
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    return std::make_unique<Utf16InputStream>(std::move(source));
  }
  if (start == kByteOrderMark) source->skip(start.size());
  return source;
}

}  // namespace zonal::input
