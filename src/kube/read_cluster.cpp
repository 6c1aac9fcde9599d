#include "kube/read_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "kube/list.h"
#include "kube/startup.h"

namespace zonal::kube {
namespace {

class ClusterLister {
 public:
  ClusterLister(Client& client, const std::function<ListCollector&()>& create_collector)
      : client_(client), create_collector_(create_collector) {}

  api::Provenance run() {
    discover_api_groups();
    for (const api::Kind& kind : api::get_kinds()) {
      if (kind.listing == api::Kind::Listing::kAll) start_list_thread(kind, "");
      for (const std::string_view name : kind.listed_names) start_list_thread(kind, std::string(name));
    }
    join_list_threads();
    for (const std::string& revision : std::set(istio_revisions_)) {
      if (api::is_known_config_map("istio-" + revision))
        start_list_thread(api::get_kind("ConfigMap"), "istio-" + revision);
    }
    join_list_threads();

    if (forbidden_.contains("Pod") && forbidden_.contains("Node")) {
      throw ConnectionError(fmt::format(
          "{}: this user may list neither pods nor nodes. Ask for the ClusterRole zonal-reader, or give files with -f",
          client_.get_config().server.url));
    }
    return {.meta = {.name = std::string(api::Provenance::kConfigMapName), .ns = "default"},
            .server_version = server_version_,
            .forbidden_kinds = {forbidden_.begin(), forbidden_.end()}};
  }

 private:
  template <typename Callback>
  void fetch_json(const std::string& path, const Callback& callback) {
    parse_response(path, client_.send_and_wait(Request::make_get(path)), callback);
  }

  template <typename Callback>
  void parse_response(const std::string& path, const Response& response, const Callback& callback) {
    if (!response.is_ok()) throw ApiError("read the cluster", response);
    try {
      JsonParser parser;
      callback(parser.parse(response.body));
    } catch (const api::InputError& error) {
      throw ConnectionError(fmt::format("{}{}: the response is not from an API server: {}",
                                        client_.get_config().server.url, path, error.what()));
    }
  }

  void discover_api_groups() {
    wait_until_started(client_);
    fetch_json("/version", [this](Json version) { server_version_ = version["gitVersion"].get_view(); });
    versions_[""] = {"v1"};
    fetch_json("/apis", [this](Json groups) {
      if (groups["kind"].get_view() != "APIGroupList") throw api::InputError("it lists no API groups");
      for (const Json group : groups["groups"].get_items()) {
        versions_[group["name"].get_string()] =
            group["versions"].decode_list([](Json each) { return each["version"].get_string(); });
      }
    });
  }

  void start_list_thread(const api::Kind& kind, const std::string& name) {
    threads_.emplace_back([this, &kind, name, &collector = create_collector_()] {
      try {
        collect_kind(kind, name, collector);
      } catch (...) {
        // Records only the first failure; later failures result from its stop request.
        if (stop_.request_stop()) failure_ = std::current_exception();
      }
    });
  }

  void join_list_threads() {
    threads_.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

  // Tries the version that zonal knows, then the group's other served versions. The known version is tried even if
  // discovery omits it: a starting server omits groups, but returns 503 instead of 404 for their paths.
  void collect_kind(const api::Kind& kind, const std::string& name, ListCollector& collector) {
    std::vector<std::string> versions{std::string(kind.version)};
    if (const auto group = versions_.find(kind.group); group != versions_.end()) {
      std::ranges::remove_copy(group->second, std::back_inserter(versions), kind.version);
    }
    for (const std::string& version : versions) {
      if (try_list(kind, {std::string(kind.group), version, std::string(kind.plural)}, name, collector)) return;
    }
    if (kind.group.empty() || kind.group == "apps") {
      throw ConnectionError(fmt::format("{}: the server does not serve {}, as every API server does; try again later",
                                        client_.get_config().server.url, kind.plural));
    }
  }

  // Returns false if the server does not serve `resource`. A forbidden kind is recorded, and counts as served.
  bool try_list(const api::Kind& kind, const Resource& resource, const std::string& name, ListCollector& collector) {
    for (bool is_retry = false;; is_retry = true) {
      try {
        list_resource(kind, resource, name, collector);
        return true;
      } catch (const ApiError& error) {
        if (error.status() != kForbidden && error.status() != kNotFound) throw;
        // Authorization precedes routing, so a 403 does not show that the kind exists.
        if (!is_served(resource)) return false;
        if (is_retry && error.status() == kNotFound) throw;
      }
      if (is_retry) break;
      wait_until_started(client_, stop_.get_token());  // The server may have restarted since discovery.
    }
    const std::scoped_lock lock(mutex_);
    forbidden_.emplace(kind.name);
    return true;
  }

  bool is_served(const Resource& resource) {
    const Response response = client_.send_and_wait(Request::make_get(resource.get_group_path()));
    if (response.status == kNotFound) return false;
    bool found = false;
    parse_response(resource.get_group_path(), response, [&](Json list) {
      for (const Json each : list["resources"].get_items()) found = found || each["name"].get_view() == resource.plural;
    });
    return found;
  }

  void list_resource(const api::Kind& kind, const Resource& resource, const std::string& name,
                     ListCollector& collector) {
    const std::string api_version = resource.get_api_version();
    const bool has_revision_labels = kind.name == "Deployment" || kind.name == "MutatingWebhookConfiguration";
    const auto on_item = [&](Json item) {
      if (has_revision_labels) record_istio_revision(kind, item["metadata"]["labels"]);
      collector.add(kind, api_version, item);
    };
    list_collection(client_,
                    {.path = name.empty() ? resource.get_path()
                                          : append_query(resource.get_path(), "fieldSelector", "metadata.name=" + name),
                     .on_item = on_item,
                     .on_restart = [&] { collector.clear(); },
                     .stop = stop_.get_token()});
  }

  // Each Istio revision has its own mesh ConfigMap. Its istiod Deployment and injector webhook have the revision name
  // as a label.
  void record_istio_revision(const api::Kind& kind, Json labels) {
    const std::string_view revision = labels["istio.io/rev"].get_view();
    if (revision.empty() || revision == "default") return;
    if (kind.name == "Deployment" && labels["app"].get_view() != "istiod") return;
    const std::scoped_lock lock(mutex_);
    istio_revisions_.emplace(revision);
  }

  Client& client_;
  const std::function<ListCollector&()>& create_collector_;
  std::string server_version_;
  // Keyed by group; the preferred version is first.
  std::map<std::string, std::vector<std::string>, std::less<>> versions_;

  std::mutex mutex_;
  std::set<std::string, std::less<>> forbidden_;
  std::set<std::string> istio_revisions_;

  std::stop_source stop_;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

class DecodingCollector final : public ListCollector {
 public:
  DecodingCollector(api::Pool& pool, Origin origin) : pool_(pool), origin_(std::move(origin)) {}

  void add(const api::Kind& kind, std::string_view api_version, Json item) override {
    objects.push_back(
        api::decode_object(item, {.pool = pool_, .origin = origin_, .api_version = api_version, .kind = kind.name}));
  }
  void clear() override { objects.clear(); }

  std::vector<api::Object> objects;

 private:
  api::Pool& pool_;
  Origin origin_;
};

}  // namespace

api::Provenance collect_cluster(Client& client, const std::function<ListCollector&()>& create_collector) {
  return ClusterLister(client, create_collector).run();
}

void read_cluster(Client& client, api::Pool& pool, api::Objects& into) {
  const Origin origin{.file = std::make_shared<const std::string>(client.get_config().server.url)};
  std::deque<DecodingCollector> decoders;
  api::Provenance provenance =
      collect_cluster(client, [&]() -> ListCollector& { return decoders.emplace_back(pool, origin); });
  provenance.meta.origin = origin;
  into.add(std::move(provenance));
  into.get_coverage().sources.add(*origin.file);
  for (DecodingCollector& decoder : decoders) {
    into.get_coverage().decoded_count += decoder.objects.size();
    for (api::Object& object : decoder.objects) into.add(std::move(object));
  }
}

void read_cluster(const ConnectOptions& options, api::Pool& pool, api::Objects& into) {
  Client client(load_config(options), kReadLimits);
  read_cluster(client, pool, into);
}

}  // namespace zonal::kube
