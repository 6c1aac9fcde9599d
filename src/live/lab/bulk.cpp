#include "live/lab/bulk.h"

#include <fmt/core.h>

#include "base/abseil.h"
#include "kube/http/url.h"

namespace zonal::live::lab {
namespace {

std::string get_plural_name(std::string_view kind) {
  std::string word = absl::AsciiStrToLower(std::string(kind));
  if (word == "endpoints") return word;
  if (word.ends_with('y') && !word.ends_with("ay")) return word.replace(word.size() - 1, 1, "ies");
  return word + (word.ends_with('s') ? "es" : "s");
}

std::string describe_create(Json object) {
  return fmt::format("create {} {}", object["kind"].get_view(), object["metadata"]["name"].get_view());
}

}  // namespace

std::string get_collection_path(Json object) {
  const std::string_view api_version = object["apiVersion"].get_view();
  const std::size_t slash = api_version.find('/');
  const kube::Resource resource{slash == std::string_view::npos ? "" : std::string(api_version.substr(0, slash)),
                                std::string(api_version.substr(slash + 1)), get_plural_name(object["kind"].get_view())};
  return resource.get_path(object["metadata"]["namespace"].get_view());
}

std::vector<std::string> create_objects(kube::Client& client, const std::vector<std::string>& objects) {
  JsonParser parser;
  std::vector<std::future<kube::Response>> responses;
  responses.reserve(objects.size());
  for (const std::string& text : objects) {
    responses.push_back(client.send(kube::Request::make_create(get_collection_path(parser.parse(text)), text)));
  }
  std::vector<std::string> stored(objects.size());
  const auto collect_response = [&](std::size_t index) {
    kube::Response response = responses[index].get();
    if (!response.is_ok()) throw kube::ApiError(describe_create(parser.parse(objects[index])), response);
    stored[index] = std::move(response.body);
  };
  for (std::size_t index = 0; index < objects.size(); ++index) {
    collect_response(index);
    const Json object = parser.parse(objects[index]);
    if (object["status"].get_fields().empty() || object["kind"].get_view() == "Node") continue;
    responses[index] = client.send(
        kube::Request::make_patch(fmt::format("{}/{}/status", get_collection_path(object),
                                              kube::escape_url_component(object["metadata"]["name"].get_view())),
                                  fmt::format(R"({{"status":{}}})", object["status"].dump())));
  }
  for (std::size_t index = 0; index < objects.size(); ++index) {
    if (responses[index].valid()) collect_response(index);
  }
  return stored;
}

void delete_collection(kube::Client& client, std::string_view kind, std::string_view ns) {
  client.send_or_throw(kube::Request::make_delete(kube::get_resource(kind).get_path(ns), kDeleteImmediately));
}

}  // namespace zonal::live::lab
