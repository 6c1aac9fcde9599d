#include "kube/http/http_transfer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/subprocess.h"
#include "kube/http/url.h"

namespace zonal::kube {
namespace {

using namespace std::chrono_literals;

constexpr long kConnectTimeoutSeconds = 15;
constexpr long kStallTimeoutSeconds = 75;  // An API server times out a request after 60 seconds.
constexpr long kIdleTimeoutSeconds = 40;  // Servers and load balancers close idle connections after 50 seconds or more.
constexpr long kKeepAliveSeconds = 10;
constexpr std::size_t kMaxResponseBytes = std::size_t{1} << 31;

std::string get_first_set_variable(const char* first, const char* second) {
  const std::string value = get_environment_variable(first);
  return value.empty() ? get_environment_variable(second) : value;
}

bool is_loopback(std::string_view host) {
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos);
}

}  // namespace

ConnectionSettings::ConnectionSettings(ClientConfig client_config)
    : config(std::move(client_config)), proxy(config.server.proxy_url) {
  const ServerConfig& server = config.server;
  std::optional<Url> url = Url::parse(server.url);
  if (!url) throw api::InputError(server.url + ": not a valid URL");
  const bool secure = url->get_part(CURLUPART_SCHEME) == "https";
  const std::string host = url->get_part(CURLUPART_HOST);
  if (const std::string& name = server.tls_server_name; secure && !name.empty()) {
    const std::string port = url->get_part(CURLUPART_PORT);
    const std::string zone_id = url->get_part(CURLUPART_ZONEID);  // Of a link-local IPv6 address.
    connect_to = fmt::format("::{}:", zone_id.empty() ? host : host.substr(0, host.size() - 1) + "%25" + zone_id + "]");
    host_header = port.empty() ? host : host + ":" + port;
    if (!url->set_part(CURLUPART_HOST, name.contains(':') ? "[" + name + "]" : name))
      throw api::InputError(fmt::format("tls-server-name: \"{}\" is not a host name", name));
  }
  if (!server.url_user.empty() || !server.url_password.empty()) {
    url->set_part(CURLUPART_USER, server.url_user);
    url->set_part(CURLUPART_PASSWORD, server.url_password);
  }
  base_url = url->to_string();
  // Go's rules, which kubectl follows, and not libcurl's: ALL_PROXY is not read and loopback is never proxied.
  if (proxy.empty() && !is_loopback(host)) {
    proxy = secure ? get_first_set_variable("HTTPS_PROXY", "https_proxy")
                   : get_first_set_variable("HTTP_PROXY", "http_proxy");
    no_proxy = get_first_set_variable("NO_PROXY", "no_proxy");
  }
  // In Go, a SOCKS proxy resolves the name.
  if (proxy.starts_with("socks5://")) proxy.replace(0, 6, "socks5h");
}

HttpTransfer::HttpTransfer(CURLM* multi, const ConnectionSettings& settings, const Request& request,
                           std::shared_ptr<const Credential> credential, Kind kind)
    : multi_(multi),
      settings_(settings),
      request_(request),
      credential_(std::move(credential)),
      easy_(get_curl().easy_init()) {
  if (easy_ == nullptr) throw std::bad_alloc();
  set_connection_options(kind);
  set_request_options();
  // Ignoring an unsupported option could result in trusting the wrong certificates.
  if (unsupported_) {
    get_curl().slist_free_all(headers_);
    get_curl().slist_free_all(connect_to_);
    get_curl().easy_cleanup(easy_);
    throw ConnectionError("connecting to a cluster needs libcurl 7.77 or later, built with OpenSSL");
  }
  get_curl().multi_add_handle(multi_, easy_);
}

HttpTransfer::~HttpTransfer() {
  get_curl().multi_remove_handle(multi_, easy_);
  get_curl().easy_cleanup(easy_);
  get_curl().slist_free_all(headers_);
  get_curl().slist_free_all(connect_to_);
}

template <typename T>
void HttpTransfer::set_option(CURLoption option, T value) {
  if (get_curl().easy_setopt(easy_, option, value) != CURLE_OK) unsupported_ = true;
}

void HttpTransfer::set_pem_option(CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  if (!pem.empty()) set_option(option, &blob);
}

void HttpTransfer::set_connection_options(Kind kind) {
  const ServerConfig& server = settings_.config.server;
  set_option(CURLOPT_NOSIGNAL, 1L);
  set_option(CURLOPT_ERRORBUFFER, error_.data());
  set_option(CURLOPT_PROXY, settings_.proxy.c_str());
  set_option(CURLOPT_NOPROXY, settings_.no_proxy.c_str());
  if (!settings_.connect_to.empty()) {
    connect_to_ = get_curl().slist_append(nullptr, settings_.connect_to.c_str());
    set_option(CURLOPT_CONNECT_TO, connect_to_);
  }

  set_option(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  if (server.insecure || !server.certificate_authority.empty()) {
    // Otherwise the system's root certificates would remain trusted in addition to the cluster's CA.
    set_option(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    set_option(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  set_pem_option(CURLOPT_CAINFO_BLOB, server.certificate_authority);
  set_option(CURLOPT_SSL_VERIFYPEER, server.insecure ? 0L : 1L);
  set_option(CURLOPT_SSL_VERIFYHOST, server.insecure ? 0L : 2L);
  set_pem_option(CURLOPT_SSLCERT_BLOB, credential_->certificate);
  set_pem_option(CURLOPT_SSLKEY_BLOB, credential_->key);
  if (settings_.proxy.starts_with("https://")) {
    // kubectl applies the server's TLS settings to the proxy too.
    set_pem_option(CURLOPT_PROXY_CAINFO_BLOB, server.certificate_authority);
    set_option(CURLOPT_PROXY_SSL_VERIFYPEER, server.insecure ? 0L : 1L);
    set_option(CURLOPT_PROXY_SSL_VERIFYHOST, server.insecure ? 0L : 2L);
    set_pem_option(CURLOPT_PROXY_SSLCERT_BLOB, credential_->certificate);
    set_pem_option(CURLOPT_PROXY_SSLKEY_BLOB, credential_->key);
  }

  set_option(CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  set_option(CURLOPT_MAXAGE_CONN, kIdleTimeoutSeconds);
  set_option(CURLOPT_TCP_KEEPALIVE, 1L);
  set_option(CURLOPT_TCP_KEEPIDLE, kKeepAliveSeconds);
  set_option(CURLOPT_TCP_KEEPINTVL, kKeepAliveSeconds / 2);
  set_option(CURLOPT_TIMEOUT_MS,
             static_cast<long>((request_.timeout > 0ms ? request_.timeout : settings_.config.request_timeout).count()));
  // libcurl 7.88 can stall a request on a multiplexed HTTP/2 connection, and neither send nor fail it.
  set_option(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  if (kind == Kind::kStream) return;
  set_option(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set_option(CURLOPT_LOW_SPEED_TIME, kStallTimeoutSeconds);
  if (server.compress) set_option(CURLOPT_ACCEPT_ENCODING, "gzip");
}

void HttpTransfer::set_request_options() {
  const auto add_header = [this](std::string_view name, std::string_view value) {
    headers_ = get_curl().slist_append(headers_, fmt::format("{}: {}", name, value).c_str());
  };
  add_header("Accept", "application/json, */*");
  add_header("User-Agent", "zonal");
  if (!settings_.host_header.empty()) add_header("Host", settings_.host_header);
  if (!credential_->authorization.empty()) add_header("Authorization", credential_->authorization);
  for (const auto& [name, value] : settings_.config.user.impersonation) add_header(name, value);
  if (request_.method != "GET") {
    add_header("Content-Type", request_.content_type);
    add_header("Expect", "");
    set_option(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    set_option(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set_option(CURLOPT_POSTFIELDS, request_.body.data());
    // libcurl resends a request if a reused connection was closed. Since 7.80, this callback reports each send.
    get_curl().easy_setopt(easy_, CURLOPT_PREREQFUNCTION, &HttpTransfer::on_connected);
    get_curl().easy_setopt(easy_, CURLOPT_PREREQDATA, this);
  }
  set_option(CURLOPT_HTTPHEADER, headers_);
  set_option(CURLOPT_URL, (settings_.base_url + request_.path).c_str());
  set_option(CURLOPT_PATH_AS_IS, 1L);
  set_option(CURLOPT_WRITEFUNCTION, &HttpTransfer::on_data);
  set_option(CURLOPT_WRITEDATA, this);
}

int HttpTransfer::on_connected(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/, int /*local_port*/) {
  ++static_cast<HttpTransfer*>(self)->writes_sent_;
  return CURL_PREREQFUNC_OK;
}

std::size_t HttpTransfer::on_data(char* bytes, std::size_t size, std::size_t count, void* self) {
  std::string& received = static_cast<HttpTransfer*>(self)->received_;
  if (received.size() > kMaxResponseBytes) return 0;
  received.append(bytes, size * count);
  return size * count;
}

int HttpTransfer::get_status() const {
  long status = 0;
  get_curl().easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

// An error response to a resent write may mean that the first send succeeded.
bool HttpTransfer::is_outcome_ambiguous() const { return writes_sent_ > 1 && get_status() >= 400; }

std::optional<std::chrono::milliseconds> HttpTransfer::get_retry_delay(CURLcode result) const {
  if (is_outcome_ambiguous()) return std::nullopt;
  if (result != CURLE_OK) {
    // A write may have been applied before the connection failed, so only a GET is retried.
    const bool is_connection_error = result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR ||
                                     result == CURLE_GOT_NOTHING || result == CURLE_PARTIAL_FILE ||
                                     result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM;
    return is_connection_error && request_.method == "GET" ? std::optional(100ms) : std::nullopt;
  }
  curl_off_t seconds = 0;
  get_curl().easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &seconds);
  if (get_status() != kTooManyRequests && (get_status() < 500 || seconds <= 0)) return std::nullopt;
  return std::chrono::seconds(std::clamp<curl_off_t>(seconds, 1, 60));
}

Response HttpTransfer::take_response(CURLcode result) {
  if (result == CURLE_OK && is_outcome_ambiguous()) {
    return {.failure = settings_.config.server.url + ": the connection failed, and the write may have been applied"};
  }
  if (result == CURLE_OK) return {.status = get_status(), .body = std::move(received_)};
  std::string_view detail = error_[0] != '\0' ? error_.data() : get_curl().easy_strerror(result);
  if (result == CURLE_WRITE_ERROR) detail = "the response is larger than 2 GiB";
  // libcurl's message contains the proxy URL, including its password.
  if (detail.starts_with("Unsupported proxy")) detail = "the proxy's URL is malformed or has an unsupported scheme";
  return {.failure = fmt::format("{}: {}", settings_.config.server.url, detail)};
}

}  // namespace zonal::kube
