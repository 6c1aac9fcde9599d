#include "live/scheduler/cache/update.h"

#include <array>
#include <charconv>

#include "api/decode/internal.h"
#include "kube/informer.h"
#include "kube/merge_patch.h"
#include "live/scheduler/log.h"

namespace zonal::live::scheduler {
namespace {

CachedObject decode_cached_object(WatchedKind kind, Json object, api::Pool& pool) {
  return std::visit(
      []<typename Alternative>(const Alternative& alternative) -> CachedObject {
        if constexpr (std::is_constructible_v<CachedObject, Alternative>) return alternative;
        return {};
      },
      api::decode_object(object, {.pool = pool, .kind = get_name(kind)}));
}

CachedObject copy_with_rejection(const CachedObject& object, std::string reason) {
  api::Pod pod = *std::get<api::Shared<api::Pod>>(object);
  api::PodSpec spec = *pod.spec;
  spec.rejected.push_back(std::move(reason));
  pod.spec = std::make_shared<const api::PodSpec>(std::move(spec));
  return std::make_shared<const api::Pod>(std::move(pod));
}

// Removes as few fields as possible, because a bound pod's anti-affinity still constrains other pods.
CachedObject decode_partial_pod(Json object, const api::InputError& error, api::Pool& pool) {
  std::string text = object.dump();
  JsonParser parser;
  for (const std::string_view patch :
       {R"({"spec":{"tolerations":null}})", R"({"spec":{"topologySpreadConstraints":null}})",
        R"({"spec":{"affinity":{"nodeAffinity":null}}})", R"({"spec":{"preemptionPolicy":null}})", R"({"status":null})",
        R"({"spec":{"affinity":null}})", R"({"spec":{"volumes":null}})"}) {
    text = kube::apply_merge_patch(text, patch);
    try {
      const std::string_view problem = error.what();
      return copy_with_rejection(decode_cached_object(WatchedKind::kPod, parser.parse(text), pool),
                                 std::string(problem.substr(problem.find(": ") + 2)));
    } catch (const api::InputError&) {
      continue;
    }
  }
  throw error;
}

CachedObject read_pod(Json object, api::Pool& pool) {
  CachedObject pod;
  try {
    pod = decode_cached_object(WatchedKind::kPod, object, pool);
  } catch (const api::InputError& error) {
    return decode_partial_pod(object, error, pool);
  }
  // Later versions of Kubernetes schedule such pods as a gang.
  for (const std::string_view field : {"workloadRef", "schedulingGroup"}) {
    if (std::get<api::Shared<api::Pod>>(pod)->node.empty() && object["spec"][field])
      return copy_with_rejection(pod, std::string("spec.").append(field).append(": gang scheduling"));
  }
  return pod;
}

CachedObject read_cached_object(WatchedKind kind, Json object, api::Pool& pool) {
  const Json selector = kind == WatchedKind::kPod ? Json() : object["spec"]["selector"];
  switch (kind) {
    case WatchedKind::kPod: return read_pod(object, pool);
    case WatchedKind::kService:
      return std::make_shared<const api::Service>(api::Service{
          .meta = {.ns = object["metadata"]["namespace"].get_string()}, .selector = api::decode_labels(selector)});
    case WatchedKind::kReplicationController:
      return std::make_shared<const cluster::RevisionTemplate>(
          cluster::RevisionTemplate{.selector = api::Selector::from_labels(api::decode_labels(selector))});
    case WatchedKind::kReplicaSet:
    case WatchedKind::kStatefulSet:
      return std::make_shared<const cluster::RevisionTemplate>(
          cluster::RevisionTemplate{.selector = api::decode_selector(selector).value_or(api::Selector{})});
    case WatchedKind::kCsiNode: {
      auto minimal = std::make_shared<api::CsiNode>();
      for (const auto decoded = std::get<api::Shared<api::CsiNode>>(decode_cached_object(kind, object, pool));
           const auto& driver : decoded->drivers) {
        minimal->drivers.push_back({driver.name, driver.limit});
      }
      return api::Shared<api::CsiNode>(std::move(minimal));
    }
    default: return decode_cached_object(kind, object, pool);
  }
}

}  // namespace

std::string_view get_name(WatchedKind kind) {
  static constexpr std::array<std::string_view, kKindCount> kNames{"Namespace",
                                                                   "CSIDriver",
                                                                   "StorageClass",
                                                                   "CSIStorageCapacity",
                                                                   "Node",
                                                                   "CSINode",
                                                                   "PersistentVolume",
                                                                   "PersistentVolumeClaim",
                                                                   "Service",
                                                                   "ReplicationController",
                                                                   "ReplicaSet",
                                                                   "StatefulSet",
                                                                   "PodDisruptionBudget",
                                                                   "Pod"};
  return kNames[static_cast<std::size_t>(kind)];
}

ResourceVersion get_resource_version(Json object) {
  const std::string_view text = object["metadata"]["resourceVersion"].get_view();
  ResourceVersion version = 0;
  std::from_chars(text.begin(), text.end(), version);
  return version;
}

NamespacedName split_key(std::string_view key) {
  const std::size_t slash = key.find('/');
  return slash == std::string_view::npos ? NamespacedName{{}, key}
                                         : NamespacedName{key.substr(0, slash), key.substr(slash + 1)};
}

ObjectUpdate read_update(WatchedKind kind, Json object, bool deleted, api::Pool& pool) {
  ObjectUpdate update{.kind = kind, .key = kube::get_object_key(object), .version = get_resource_version(object)};
  if (deleted) return update;
  try {
    update.object = read_cached_object(kind, object, pool);
  } catch (const api::InputError& error) {
    log_warning("cannot read an object, and so ignores it", {{"error", error.what()}});
  }
  if (const api::Pod* pod = update.get_pod(); pod != nullptr && pod->node.empty()) {
    for (const Json condition : object["status"]["conditions"].get_items()) {
      if (condition["type"].get_view() == "PodScheduled") update.pending_reason = condition["reason"].get_view();
    }
  }
  return update;
}

std::string find_unsupported_feature(const api::PodSpec& spec) {
  if (spec.uses_resource_claims) return "spec.resourceClaims: dynamic resource allocation";
  return spec.rejected.empty() ? std::string() : spec.rejected.front();
}

}  // namespace zonal::live::scheduler
