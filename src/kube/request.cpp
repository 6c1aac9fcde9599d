#include "kube/request.h"

#include <fmt/core.h>

#include "api/kinds.h"
#include "base/json.h"
#include "kube/http/url.h"

namespace zonal::kube {

std::string Resource::get_path(std::string_view ns, std::string_view name, std::string_view subresource) const {
  std::string path = get_group_path();
  if (!ns.empty()) path += "/namespaces/" + escape_url_component(ns);
  path += "/" + plural;
  if (!name.empty()) path += "/" + escape_url_component(name);
  if (!subresource.empty()) path.append("/").append(subresource);
  return path;
}

Resource get_resource(std::string_view kind) {
  const api::Kind& row = api::get_kind(kind);
  return {std::string(row.group), std::string(row.version), std::string(row.plural)};
}

std::string append_query(std::string path, std::string_view name, std::string_view value) {
  path += !path.contains('?') ? '?' : '&';
  path.append(name).append("=").append(escape_url_component(value));
  return path;
}

Request Request::make_get(std::string path) { return {.path = std::move(path)}; }

Request Request::make_create(std::string collection_path, std::string object) {
  return {.method = "POST", .path = std::move(collection_path), .body = std::move(object)};
}

Request Request::make_update(std::string path, std::string object) {
  return {.method = "PUT", .path = std::move(path), .body = std::move(object)};
}

Request Request::make_patch(std::string path, std::string patch, PatchType type) {
  return {.method = "PATCH",
          .path = std::move(path),
          .body = std::move(patch),
          .content_type = type == PatchType::kMerge       ? "application/merge-patch+json"
                          : type == PatchType::kStrategic ? "application/strategic-merge-patch+json"
                                                          : "application/json-patch+json"};
}

Request Request::make_delete(std::string path, std::string delete_options) {
  return {.method = "DELETE", .path = std::move(path), .body = std::move(delete_options)};
}

std::string Response::format_error() const {
  if (status == 0) return failure;
  if (status == kUnauthorized)
    return "the server rejected the credentials (401); log in again, as you would for kubectl";
  try {
    JsonParser parser;
    const std::string_view message = parser.parse(body)["message"].get_view();
    if (!message.empty()) return fmt::format("{} ({})", message, status);
  } catch (const api::InputError&) {
    return fmt::format("HTTP status {}, from something other than an API server", status);
  }
  return fmt::format("HTTP status {}", status);
}

ApiError::ApiError(std::string_view operation, const Response& response)
    : ConnectionError(fmt::format("cannot {}: {}", operation, response.format_error())), status_(response.status) {}

}  // namespace zonal::kube
