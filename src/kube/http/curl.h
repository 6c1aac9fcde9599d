// libcurl, loaded on first use. Linking it would load about thirty libraries at startup, which takes longer than a
// whole drill of a small chart.
#pragma once

#include <curl/curl.h>

#include <memory>

namespace zonal::kube {

struct CurlApi {
  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_setopt) easy_setopt;
  decltype(&curl_easy_getinfo) easy_getinfo;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
  decltype(&curl_multi_init) multi_init;
  decltype(&curl_multi_setopt) multi_setopt;
  decltype(&curl_multi_add_handle) multi_add_handle;
  decltype(&curl_multi_remove_handle) multi_remove_handle;
  decltype(&curl_multi_perform) multi_perform;
  decltype(&curl_multi_poll) multi_poll;
  decltype(&curl_multi_wakeup) multi_wakeup;
  decltype(&curl_multi_info_read) multi_info_read;
  decltype(&curl_multi_cleanup) multi_cleanup;
  decltype(&curl_easy_escape) easy_escape;
  decltype(&curl_free) free;
  decltype(&curl_url) url;
  decltype(&curl_url_get) url_get;
  decltype(&curl_url_set) url_set;
  decltype(&curl_url_cleanup) url_cleanup;
};

// Throws a ConnectionError if the library is not installed.
[[nodiscard]] const CurlApi& get_curl();

struct MultiHandleDeleter {
  void operator()(CURLM* multi) const { get_curl().multi_cleanup(multi); }
};
using MultiHandle = std::unique_ptr<CURLM, MultiHandleDeleter>;

}  // namespace zonal::kube
