// Reads Kubernetes objects from files, directories, standard input and text. docs/input.md lists the accepted formats.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "api/decode/decode.h"
#include "api/objects.h"
#include "api/pool.h"

namespace zonal::input {

struct ReadOptions {
  std::string default_namespace = "default";
  // Called periodically on the caller's thread with the number of bytes read from the path, before decompression.
  std::function<void(std::uint64_t bytes_read)> on_progress;
  // If set, each object is validated as usual, then stored as an api::Custom with only its origin and the text that
  // this callback returns. Called concurrently on several threads.
  std::function<std::string(Json object, const api::DecodeContext& context)> as_text;
};

// Both functions append to `into` in input order, and throw an InputError for the first error in that order. Call
// Objects::finish() after the last read.

// `path` is a file, a directory, or "-" for standard input. An input without any document is an error.
void read_path(const std::string& path, const ReadOptions& options, api::Pool& pool, api::Objects& into);

// `text` is JSON or YAML. `name` is used as the file name in origins and error messages.
void read_text(std::string_view text, std::string_view name, const ReadOptions& options, api::Pool& pool,
               api::Objects& into);

}  // namespace zonal::input
