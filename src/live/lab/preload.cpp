#include "live/lab/preload.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/abseil.h"
#include "base/json.h"

namespace zonal::live::lab {
namespace {

constexpr int kPutsPerTransaction = 1000;

std::string get_etcd_key(Json object) {
  const std::string_view kind = object["kind"].get_view();
  const std::string prefix = kind == "Node"      ? "minions"
                             : kind == "Service" ? "services/specs"
                                                 : kube::get_resource(kind).plural;
  const std::string_view ns = object["metadata"]["namespace"].get_view();
  return fmt::format("/registry/{}/{}{}{}", prefix, ns, ns.empty() ? "" : "/", object["metadata"]["name"].get_view());
}

}  // namespace

void preload_objects(ControlPlane& plane, const std::vector<std::string>& objects) {
  const std::string url = fmt::format("http://127.0.0.1:{}", find_free_port());
  plane.kill(Component::kApiServer);
  plane.kill(Component::kEtcd);
  // etcd does not replace the socket of a killed etcd process.
  std::remove((plane.get_directory() + "/etcd:0").c_str());
  plane.start(Component::kEtcd, {"--listen-client-urls=unix://etcd:0," + url,
                                 fmt::format("--max-txn-ops={}", kPutsPerTransaction), "--max-request-bytes=67108864"});
  kube::Client etcd({.server = {.url = url}});
  plane.wait_until("etcd", [&etcd] { return etcd.send_and_wait(kube::Request::make_get("/health")).is_ok(); });

  JsonParser parser;
  std::string puts;
  for (std::size_t put_count = 0; put_count < objects.size();) {
    const std::string& text = objects[put_count++];
    puts += fmt::format(R"({}{{"requestPut":{{"key":"{}","value":"{}"}}}})", puts.empty() ? "" : ",",
                        absl::Base64Escape(get_etcd_key(parser.parse(text))), absl::Base64Escape(text));
    if (put_count % kPutsPerTransaction != 0 && put_count != objects.size()) continue;
    etcd.send_or_throw(kube::Request::make_create("/v3/kv/txn", fmt::format(R"({{"success":[{}]}})", puts)));
    puts.clear();
  }
  plane.start(Component::kApiServer);
}

}  // namespace zonal::live::lab
