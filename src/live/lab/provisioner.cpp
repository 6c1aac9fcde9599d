#include "live/lab/provisioner.h"

#include <algorithm>
#include <set>

#include "api/decode/decode.h"
#include "base/json_writer.h"
#include "kube/list.h"
#include "simulate/controllers/volumes.h"

namespace zonal::live::lab {
namespace {

// The volume controller sets this annotation when it delegates a claim to a driver.
constexpr std::string_view kProvisionerAnnotation = "volume.kubernetes.io/storage-provisioner";

using TopologyLabel = std::pair<std::string, std::string>;  // A label and its value.

void list_objects(kube::Client& client, std::string_view kind, api::Pool& pool, api::Objects& into) {
  const auto on_item = [&](Json item) { into.add(api::decode_object(item, {.pool = pool, .kind = kind})); };
  kube::list_collection(client, {.path = kube::get_resource(kind).get_path(), .on_item = on_item});
}

bool is_topology_allowed(const api::StorageClass& storage_class, const api::Node& node) {
  const auto matches = [&](const api::NodeTerm& term) { return api::Selector{term.labels}.matches(*node.meta.labels); };
  return storage_class.allowed_topologies.empty() || std::ranges::any_of(storage_class.allowed_topologies, matches);
}

std::vector<TopologyLabel> find_topology_labels(const api::Claim& claim, const api::Objects& cluster) {
  const auto& classes = cluster.all<api::StorageClass>();
  const auto claim_class =
      std::ranges::find(classes, claim.spec.storage_class, [](const auto& each) { return each->meta.name; });
  const std::string provisioner = claim_class == classes.end() ? "" : (*claim_class)->provisioner;
  std::set<TopologyLabel> topologies;
  for (const auto& node : cluster.all<api::Node>()) {
    const bool is_eligible = claim.selected_node.empty()
                                 ? claim_class != classes.end() && is_topology_allowed(**claim_class, *node)
                                 : claim.selected_node == node->meta.name;
    const std::string_view key = simulate::get_volume_topology_key(provisioner, claim.spec, *node->meta.labels);
    if (is_eligible && node->meta.labels->has(key)) topologies.emplace(key, node->meta.labels->get(key));
  }
  return {topologies.begin(), topologies.end()};
}

std::string make_volume_json(Json json, const api::Claim& claim, const TopologyLabel* topology) {
  const std::string name = "pvc-" + claim.meta.uid;
  const Json spec = json["spec"];
  JsonWriter out;
  out.begin_object()
      .write_key("metadata")
      .begin_object()
      .write_field("name", name)
      .end_object()
      .write_key("spec")
      .begin_object();
  out.write_field("storageClassName", claim.spec.storage_class)
      .write_field("volumeMode", spec["volumeMode"].get_view());
  out.write_key("accessModes").write_array(spec["accessModes"].get_strings());
  out.write_key("capacity")
      .begin_object()
      .write_field("storage", spec["resources"]["requests"]["storage"].get_view())
      .end_object();
  out.write_key("claimRef").begin_object().write_field("namespace", claim.meta.ns).write_field("name", claim.meta.name);
  out.write_field("uid", claim.meta.uid).end_object();
  // A legacy provisioner name, such as example.com/nfs, is not a valid CSI driver name.
  std::string driver = json["metadata"]["annotations"][kProvisionerAnnotation].get_string();
  std::ranges::replace(driver, '/', '.');
  out.write_key("csi").begin_object().write_field("driver", driver).write_field("volumeHandle", name).end_object();
  if (topology != nullptr) {
    out.write_key("nodeAffinity")
        .begin_object()
        .write_key("required")
        .begin_object()
        .write_key("nodeSelectorTerms")
        .begin_array();
    out.begin_object().write_key("matchExpressions").begin_array().begin_object().write_field("key", topology->first);
    out.write_key("operator")
        .write_value("In")
        .write_key("values")
        .begin_array()
        .write_value(topology->second)
        .end_array()
        .end_object();
    out.end_array().end_object().end_array().end_object().end_object();
  }
  return out.end_object().end_object().take_text();
}

}  // namespace

FakeProvisioner::FakeProvisioner(kube::Client& client)
    : client_(client),
      informer_(client, {kube::make_store_watch("PersistentVolumeClaim", mutex_, pending_claims_,
                                                [](Json claim, std::string& text) {
                                                  const bool is_pending =
                                                      claim["metadata"]["annotations"][kProvisionerAnnotation] &&
                                                      claim["spec"]["volumeName"].get_view().empty();
                                                  text = is_pending ? claim.dump() : "";
                                                })}),
      worker_([this](const std::stop_token& stop) {
        while (kube::sleep_for(std::chrono::milliseconds(100), stop)) {
          try {
            provision_pending_claims();
          } catch (const Error&) {
            continue;  // The claims remain pending, so the next iteration retries them.
          }
        }
      }) {}

void FakeProvisioner::provision_pending_claims() {
  std::vector<std::string> claims;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, text] : pending_claims_) {
      if (!text.empty()) claims.push_back(text);
    }
  }
  if (claims.empty()) return;
  api::Pool pool;
  api::Objects cluster;
  list_objects(client_, "Node", pool, cluster);
  list_objects(client_, "StorageClass", pool, cluster);
  JsonParser parser;
  for (const std::string& text : claims) {
    const Json json = parser.parse(text);
    const auto claim =
        std::get<api::Shared<api::Claim>>(api::decode_object(json, {.pool = pool, .kind = "PersistentVolumeClaim"}));
    const std::vector<TopologyLabel> topologies = find_topology_labels(*claim, cluster);
    const TopologyLabel* topology =
        topologies.empty() ? nullptr : &topologies[round_robin_index_++ % topologies.size()];
    const kube::Response response = client_.send_and_wait(kube::Request::make_create(
        kube::get_resource("PersistentVolume").get_path(), make_volume_json(json, *claim, topology)));
    if (response.status == 0) continue;
    const std::scoped_lock lock(mutex_);
    if (const auto found = pending_claims_.find(claim->meta.get_key()); found != pending_claims_.end())
      found->second.clear();
  }
}

}  // namespace zonal::live::lab
