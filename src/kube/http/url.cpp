#include "kube/http/url.h"

#include <new>

namespace zonal::kube {
namespace {

using CurlString = std::unique_ptr<char, decltype(CurlApi::free)>;

}  // namespace

std::optional<Url> Url::parse(const std::string& text) {
  Url url;
  if (!url.handle_) throw std::bad_alloc();
  if (text.contains('\0') || !url.set_part(CURLUPART_URL, text)) return std::nullopt;
  return url;
}

std::string Url::get_part(CURLUPart part) const {
  char* value = nullptr;
  if (get_curl().url_get(handle_.get(), part, &value, 0) != CURLUE_OK) return {};
  return CurlString(value, get_curl().free).get();
}

std::string Url::take_part(CURLUPart part) {
  std::string value = get_part(part);
  get_curl().url_set(handle_.get(), part, nullptr, 0);
  return value;
}

bool Url::set_part(CURLUPart part, const std::string& value) {
  return get_curl().url_set(handle_.get(), part, value.c_str(), CURLU_PATH_AS_IS) == CURLUE_OK;
}

std::string Url::to_string() const {
  std::string text = get_part(CURLUPART_URL);
  while (text.ends_with('/')) text.pop_back();
  return text;
}

std::string escape_url_component(std::string_view text) {
  if (text.empty()) return {};  // With a length of 0, libcurl would call strlen().
  const CurlString escaped(get_curl().easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
                           get_curl().free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace zonal::kube
