// The API server client. A dedicated thread runs many concurrent requests over persistent connections.
//
// A request is retried up to ten times after a 429, or a 5xx with Retry-After; a GET also after a connection failure;
// and any request once after a 401, if the credential can be refreshed. All methods are thread-safe.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/config.h"
#include "kube/request.h"

namespace zonal::kube {

struct RequestLimits {
  double qps = 0;  // Requests started each second, on average. 0 for no limit.
  int burst = 1;
  int max_in_flight = 64;
  // Called on the client's thread before each attempt. If it returns false, the request fails without being sent.
  std::function<bool()> can_send;
};

class Client {
 public:
  explicit Client(ClientConfig config, const RequestLimits& limits = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();  // Fails all pending requests.

  // Requests start in submission order. `on_response` runs exactly once, on the client's thread; it may call send(),
  // but must not throw or block.
  void send(Request request, std::function<void(Response)> on_response);
  [[nodiscard]] std::future<Response> send(Request request);

  [[nodiscard]] Response send_and_wait(Request request) { return send(std::move(request)).get(); }
  [[nodiscard]] std::vector<Response> send_all_and_wait(std::vector<Request> requests);
  // Returns the response body. Throws an ApiError unless the request succeeded.
  std::string send_or_throw(Request request);

  // Passes each line of a successful response to `on_line`, on the calling thread, until the response ends, `on_line`
  // returns false or the request is cancelled. Uses a dedicated connection, without rate limits or retries. `on_open`
  // runs once the server has accepted the request.
  [[nodiscard]] Response stream_lines(const Request& request, const std::function<bool(std::string_view)>& on_line,
                                      std::function<void()> on_open = {});

  [[nodiscard]] const ClientConfig& get_config() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace zonal::kube
