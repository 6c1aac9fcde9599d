// URL parsing and escaping, by libcurl.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kube/http/curl.h"

namespace zonal::kube {

// Parts are read and written as they appear in the URL, without percent-decoding or encoding.
class Url {
 public:
  [[nodiscard]] static std::optional<Url> parse(const std::string& text);

  [[nodiscard]] std::string get_part(CURLUPart part) const;  // Empty if the URL has no such part.
  [[nodiscard]] std::string take_part(CURLUPart part);       // Also removes the part.
  bool set_part(CURLUPart part, const std::string& value);   // Returns false if `value` is invalid.
  [[nodiscard]] std::string to_string() const;               // Without trailing slashes.

 private:
  Url() = default;

  std::unique_ptr<CURLU, decltype(CurlApi::url_cleanup)> handle_{get_curl().url(), get_curl().url_cleanup};
};

[[nodiscard]] std::string escape_url_component(std::string_view text);

}  // namespace zonal::kube
