#include "kube/http/curl.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/error.h"

namespace zonal::kube {
namespace {

[[noreturn]] void throw_curl_load_error() {
  throw ConnectionError(fmt::format("connecting to a cluster needs libcurl 7.77 or later: {}", ::dlerror()));
}

// Converts implicitly to any function pointer type.
struct DynamicSymbol {
  void* address;
  template <typename Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

CurlApi load_curl() {
  void* library = ::dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw_curl_load_error();
  const auto find_symbol = [library](const char* name) {
    void* address = ::dlsym(library, name);
    if (address == nullptr) throw_curl_load_error();
    return DynamicSymbol{address};
  };
  const decltype(&curl_global_init) global_init = find_symbol("curl_global_init");
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw ConnectionError("libcurl failed to initialize");
  return {.easy_init = find_symbol("curl_easy_init"),
          .easy_setopt = find_symbol("curl_easy_setopt"),
          .easy_getinfo = find_symbol("curl_easy_getinfo"),
          .easy_strerror = find_symbol("curl_easy_strerror"),
          .easy_cleanup = find_symbol("curl_easy_cleanup"),
          .slist_append = find_symbol("curl_slist_append"),
          .slist_free_all = find_symbol("curl_slist_free_all"),
          .multi_init = find_symbol("curl_multi_init"),
          .multi_setopt = find_symbol("curl_multi_setopt"),
          .multi_add_handle = find_symbol("curl_multi_add_handle"),
          .multi_remove_handle = find_symbol("curl_multi_remove_handle"),
          .multi_perform = find_symbol("curl_multi_perform"),
          .multi_poll = find_symbol("curl_multi_poll"),
          .multi_wakeup = find_symbol("curl_multi_wakeup"),
          .multi_info_read = find_symbol("curl_multi_info_read"),
          .multi_cleanup = find_symbol("curl_multi_cleanup"),
          .easy_escape = find_symbol("curl_easy_escape"),
          .free = find_symbol("curl_free"),
          .url = find_symbol("curl_url"),
          .url_get = find_symbol("curl_url_get"),
          .url_set = find_symbol("curl_url_set"),
          .url_cleanup = find_symbol("curl_url_cleanup")};
}

}  // namespace

const CurlApi& get_curl() {
  static const CurlApi functions = load_curl();
  return functions;
}

}  // namespace zonal::kube
