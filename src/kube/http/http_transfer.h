// A single attempt of an HTTP request, as a libcurl easy handle.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "kube/config.h"
#include "kube/credentials.h"
#include "kube/http/curl.h"
#include "kube/request.h"

namespace zonal::kube {

// The settings for connecting to a server, computed once from its ClientConfig and the proxy environment variables.
struct ConnectionSettings {
  explicit ConnectionSettings(ClientConfig client_config);

  ClientConfig config;
  std::string base_url;
  std::string connect_to;  // With tls-server-name, `base_url` has that host name and this field has the actual host.
  std::string host_header;
  std::string proxy;
  std::string no_proxy;
};

class HttpTransfer {
 public:
  enum class Kind : std::uint8_t { kCall, kStream };

  // Adds the transfer to `multi` immediately. `settings` and `request` must outlive the transfer.
  HttpTransfer(CURLM* multi, const ConnectionSettings& settings, const Request& request,
               std::shared_ptr<const Credential> credential, Kind kind);
  HttpTransfer(const HttpTransfer&) = delete;
  HttpTransfer& operator=(const HttpTransfer&) = delete;
  ~HttpTransfer();

  [[nodiscard]] CURL* get_handle() const { return easy_; }
  [[nodiscard]] const std::shared_ptr<const Credential>& credential() const { return credential_; }
  [[nodiscard]] int get_status() const;
  [[nodiscard]] std::string& received() { return received_; }

  // Returns the delay before the next attempt, or nullopt if the request must not be retried.
  [[nodiscard]] std::optional<std::chrono::milliseconds> get_retry_delay(CURLcode result) const;
  [[nodiscard]] Response take_response(CURLcode result);

 private:
  template <typename T>
  void set_option(CURLoption option, T value);
  void set_pem_option(CURLoption option, const std::string& pem);
  void set_connection_options(Kind kind);
  void set_request_options();
  [[nodiscard]] bool is_outcome_ambiguous() const;
  static int on_connected(void* self, char* peer, char* local, int peer_port, int local_port);
  static std::size_t on_data(char* bytes, std::size_t size, std::size_t count, void* self);

  CURLM* multi_;
  const ConnectionSettings& settings_;
  const Request& request_;
  std::shared_ptr<const Credential> credential_;
  CURL* easy_;
  curl_slist* headers_ = nullptr;
  curl_slist* connect_to_ = nullptr;
  bool unsupported_ = false;
  int writes_sent_ = 0;
  std::string received_;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

}  // namespace zonal::kube
