// API server requests and responses, as plain values.
#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"

namespace zonal::kube {

// A collection, such as pods.
struct Resource {
  std::string group;
  std::string version;
  std::string plural;

  [[nodiscard]] std::string get_api_version() const { return group.empty() ? version : group + "/" + version; }
  [[nodiscard]] std::string get_group_path() const { return (group.empty() ? "/api/" : "/apis/") + get_api_version(); }
  // With an empty `ns`, returns the path for a cluster-scoped kind or for all namespaces.
  [[nodiscard]] std::string get_path(std::string_view ns = {}, std::string_view name = {},
                                     std::string_view subresource = {}) const;
};

// `kind` must be in api::get_kinds().
[[nodiscard]] Resource get_resource(std::string_view kind);

[[nodiscard]] std::string append_query(std::string path, std::string_view name, std::string_view value);

enum class PatchType : std::uint8_t { kMerge, kStrategic, kJson };

struct Request {
  std::string method = "GET";
  std::string path;
  std::string body;
  std::string content_type = "application/json";
  std::chrono::milliseconds timeout{0};  // Per attempt. 0 uses ClientConfig::request_timeout.
  bool throttled = true;                 // If false, bypasses the queue and all limits, as a Lease renewal must.
  std::stop_token stop;                  // Cancels the request, whether it is queued or in flight.

  [[nodiscard]] static Request make_get(std::string path);
  [[nodiscard]] static Request make_create(std::string collection_path, std::string object);
  [[nodiscard]] static Request make_update(std::string path, std::string object);
  [[nodiscard]] static Request make_patch(std::string path, std::string patch, PatchType type = PatchType::kMerge);
  [[nodiscard]] static Request make_delete(std::string path, std::string delete_options = {});
};

inline constexpr int kUnauthorized = 401, kForbidden = 403, kNotFound = 404, kConflict = 409, kGone = 410,
                     kTooManyRequests = 429;

struct Response {
  int status = 0;  // 0 if no complete response was received; `failure` then has the reason.
  std::string body;
  std::string failure;

  [[nodiscard]] bool is_ok() const { return status >= 200 && status < 300; }
  [[nodiscard]] std::string format_error() const;  // Returns the server's message, or `failure`, as one sentence.
};

class ApiError : public ConnectionError {
 public:
  ApiError(std::string_view operation, const Response& response);
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

}  // namespace zonal::kube
