#include "kube/list.h"

#include <optional>

namespace zonal::kube {
namespace {

// Returns nullopt if the list's resourceVersion expired before the last page.
std::optional<std::string> try_list_pages(Client& client, const ListOptions& options, int page_size) {
  const std::string first =
      page_size > 0 ? append_query(options.path, "limit", std::to_string(page_size)) : options.path;
  const std::string operation = "list " + options.path;
  JsonParser parser;
  std::future<Response> next = client.send({.path = first, .stop = options.stop});
  for (bool continued = false;; continued = true) {
    Response response = next.get();
    if (continued && response.status == kGone) return std::nullopt;
    // An error on a later page must not be reported as an absent or forbidden kind, so its status is dropped.
    if (continued && !response.is_ok())
      throw ApiError(operation, {.failure = "the list was interrupted: " + response.format_error()});
    if (!response.is_ok()) throw ApiError(operation, response);

    Json page;
    try {
      page = parser.parse(response.body);
      if (!page["kind"].get_view().ends_with("List")) throw api::InputError("it is not a list");
    } catch (const api::InputError& error) {
      throw ApiError(operation, {.failure = std::string("the response is not from an API server: ") + error.what()});
    }
    // Prefetches the next page while this page is decoded.
    const std::string_view token = page["metadata"]["continue"].get_view();
    if (!token.empty()) next = client.send({.path = append_query(first, "continue", token), .stop = options.stop});
    for (const Json item : page["items"].get_items()) options.on_item(item);
    if (token.empty()) return page["metadata"]["resourceVersion"].get_string();
  }
}

}  // namespace

std::string list_collection(Client& client, const ListOptions& options) {
  // The server offers to continue from a newer resourceVersion, but such a list could contain a pod and omit its
  // replacement. The last attempt is unpaginated, so it cannot expire.
  for (int attempt = 0;; ++attempt) {
    if (auto version = try_list_pages(client, options, attempt < 2 ? options.page_size : 0)) return *std::move(version);
    if (options.on_restart) options.on_restart();
  }
}

}  // namespace zonal::kube
