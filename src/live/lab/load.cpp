#include "live/lab/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "live/lab/bulk.h"
#include "live/lab/fake_kubelet.h"

namespace zonal::live::lab {
namespace {

using api::WorkloadKind;

// Creation order: owners precede their dependents, and objects that admission reads precede the objects that it admits.
enum class LoadPhase : std::uint8_t {
  kCluster,
  kOwners,
  kOwned,
  kStoredPods,
  kLimits,
  kNewPods,
  kClaims,
  kQuotas,
  kSkipped
};

template <typename T>
const T* get_decoded(const Manifest& manifest) {
  const auto* decoded = std::get_if<api::Shared<T>>(&manifest.decoded);
  return decoded == nullptr ? nullptr : decoded->get();
}

LoadPhase get_load_phase(const Manifest& manifest) {
  using enum LoadPhase;
  if (const auto* pod = get_decoded<api::Pod>(manifest)) {
    if (pod->is_finished() || pod->meta.deleting || pod->meta.annotations.has("helm.sh/hook")) return kSkipped;
    return pod->meta.is_stored() ? kStoredPods : kNewPods;
  }
  if (const auto* workload = get_decoded<api::Workload>(manifest)) {
    // In a snapshot, an old revision can be identical to the current one, and the Deployment would roll back to it.
    const bool is_history = workload->meta.owner && workload->replicas == 0;
    if (is_history || workload->is_hook() || workload->job.finished || workload->meta.deleting) return kSkipped;
    if (workload->kind == WorkloadKind::kRollout) return kSkipped;
    return workload->meta.owner ? kOwned : kOwners;
  }
  if (get_decoded<api::Claim>(manifest) != nullptr) return kClaims;
  if (get_decoded<api::LimitRange>(manifest) != nullptr) return kLimits;
  if (manifest.kind == "ResourceQuota" && get_decoded<api::Custom>(manifest)->group.empty()) return kQuotas;
  if (const auto* slice = get_decoded<api::EndpointSlice>(manifest)) return slice->meta.owner ? kSkipped : kOwners;
  if (get_decoded<api::Custom>(manifest) || get_decoded<api::SchedulerConfig>(manifest) ||
      get_decoded<api::Provenance>(manifest))
    return kSkipped;
  return manifest.ns.empty() && manifest.kind != "CSINode" ? kCluster : kOwners;
}

using Document = nlohmann::ordered_json;
using FieldNames = std::initializer_list<const char*>;

// Returns null if a field on `path` is absent. Unlike operator[] and a merge patch, creates no parent object.
Document* find_field(Document& root, FieldNames path) {
  Document* value = &root;
  for (const char* key : path) {
    if (!value->contains(key)) return nullptr;
    value = &value->at(key);
  }
  return value;
}

void erase_fields(Document& root, FieldNames path, FieldNames keys) {
  Document* parent = find_field(root, path);
  if (parent == nullptr || !parent->is_object()) return;
  for (const char* key : keys) parent->erase(key);
}

// Creates the missing objects on `path`, and replaces the whole field.
void set_field(Document& root, FieldNames path, Document content) {
  Document* value = &root;
  for (const char* key : path) {
    if (!value->is_object()) *value = Document::object();
    value = &(*value)[key];
  }
  *value = std::move(content);
}

void scale_tolerations(Document* tolerations, int speed) {
  if (tolerations == nullptr) return;
  for (Document& toleration : *tolerations) {
    Document* seconds = find_field(toleration, {"tolerationSeconds"});
    if (seconds != nullptr && seconds->is_number() && seconds->get<std::int64_t>() > 0)
      *seconds = (seconds->get<std::int64_t>() - 1) / speed + 1;
  }
}

void adapt_workload(const api::Workload& workload, int speed, Document& body) {
  if (workload.kind == WorkloadKind::kCronJob) {
    set_field(body, {"spec", "suspend"}, true);
    return scale_tolerations(find_field(body, {"spec", "jobTemplate", "spec", "template", "spec", "tolerations"}),
                             speed);
  }
  scale_tolerations(find_field(body, {"spec", "template", "spec", "tolerations"}), speed);
  if (!workload.meta.is_stored()) return;
  if (workload.kind == WorkloadKind::kJob) set_field(body, {"spec", "manualSelector"}, true);
  // Their pods have the hash of a template with more fields than a snapshot stores, so a rolling update would replace
  // them all.
  if (workload.kind == WorkloadKind::kStatefulSet || workload.kind == WorkloadKind::kDaemonSet)
    set_field(body, {"spec", "updateStrategy"}, Document::object({{"type", "OnDelete"}}));
}

void adapt_volume(Json volume, const std::string& name, Document& body) {
  erase_fields(body, {"spec", "claimRef"}, {"uid", "resourceVersion"});
  set_field(body, {"spec", "persistentVolumeReclaimPolicy"}, "Retain");
  for (const auto [key, value] : volume["spec"].get_fields()) {
    if (value.is_object() && key != "capacity" && key != "claimRef" && key != "nodeAffinity") return;
  }
  // A snapshot omits the volume sources that do not affect scheduling.
  set_field(body, {"spec", "hostPath", "path"}, "/" + name);
}

// Removes from `body`, a copy of `object`, the fields that the original API server allocated or defaulted.
void adapt_manifest(const Manifest& manifest, Json object, int speed, Document& body) {
  if (const auto* node = get_decoded<api::Node>(manifest)) {
    if (node->ready) return erase_fields(body, {"status"}, {"conditions"});
    return set_field(body, {"metadata", "annotations", std::string(kFailedAnnotation).c_str()}, "true");
  }
  body.erase("status");
  if (get_decoded<api::Pod>(manifest) != nullptr) {
    erase_fields(body, {"spec"}, {"priority", "preemptionPolicy", "overhead", "ephemeralContainers"});
    scale_tolerations(find_field(body, {"spec", "tolerations"}), speed);
  } else if (const auto* workload = get_decoded<api::Workload>(manifest)) {
    adapt_workload(*workload, speed, body);
  } else if (const auto* service = get_decoded<api::Service>(manifest)) {
    erase_fields(body, {"spec"}, {"clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"});
    if (!service->headless) erase_fields(body, {"spec"}, {"clusterIP"});
    if (Document* ports = find_field(body, {"spec", "ports"})) {
      for (Document& port : *ports) erase_fields(port, {}, {"nodePort"});
    }
  } else if (get_decoded<api::Claim>(manifest) != nullptr) {
    erase_fields(body, {"metadata", "annotations"}, {"pv.kubernetes.io/bind-completed"});
  } else if (get_decoded<api::Volume>(manifest) != nullptr) {
    adapt_volume(object, manifest.name, body);
  }
}

class ManifestLoader {
 public:
  ManifestLoader(kube::Client& client, const Manifests& manifests, int speed)
      : client_(client), manifests_(manifests), speed_(speed) {}

  std::vector<std::string> run() {
    std::map<LoadPhase, std::vector<const Manifest*>> phases;
    for (const Manifest& manifest : manifests_.get_all()) phases[get_load_phase(manifest)].push_back(&manifest);
    std::set<std::string> skipped_kinds;
    for (const Manifest* manifest : phases[LoadPhase::kSkipped]) {
      if (get_decoded<api::Custom>(*manifest) != nullptr || manifest->kind == "Rollout")
        skipped_kinds.insert(manifest->kind);
    }
    phases.erase(LoadPhase::kSkipped);
    create_manifests(phases[LoadPhase::kCluster]);
    phases.erase(LoadPhase::kCluster);
    create_implied_objects();
    for (const auto& [load_phase, members] : phases) create_manifests(members);

    std::vector<std::string> notes;
    if (!skipped_kinds.empty()) {
      notes.push_back("No webhook, mesh, operator or autoscaler runs in the lab, so it leaves out: " +
                      format_list(std::vector(skipped_kinds.begin(), skipped_kinds.end()), 10) + ".");
    }
    if (orphan_count_ > 0) {
      notes.push_back("The lab does not run the owner of " + format_count(orphan_count_, "pod") +
                      ", so nothing replaces them.");
    }
    return notes;
  }

 private:
  using ObjectKey = std::tuple<std::string, std::string, std::string>;  // Kind, namespace and name.

  // Creates the Namespaces and PriorityClasses that the input references but does not define.
  void create_implied_objects() {
    Manifests implied;
    std::set<ObjectKey> added;
    const auto add_implied = [&](std::string_view kind, const std::string& name, const std::string& extra_fields) {
      const ObjectKey key{kind, "", name};
      if (name.empty() || uids_.contains(key) || !added.insert(key).second) return;
      implied.add(fmt::format(R"({{"kind":"{}","metadata":{{"name":{}}}{}}})", kind,
                              JsonWriter().write_value(name).take_text(), extra_fields));
    };
    for (const Manifest& manifest : manifests_.get_all()) {
      add_implied("Namespace", manifest.ns, "");
      if (const auto* pod = get_decoded<api::Pod>(manifest); pod != nullptr && pod->spec->priority) {
        add_implied("PriorityClass", pod->spec->priority_class, fmt::format(R"(,"value":{})", *pod->spec->priority));
      }
    }
    std::vector<const Manifest*> members;
    for (const Manifest& manifest : implied.get_all()) members.push_back(&manifest);
    create_manifests(members);
  }

  void create_manifests(const std::vector<const Manifest*>& members) {
    std::vector<std::future<kube::Response>> responses;
    responses.reserve(members.size());
    for (const Manifest* manifest : members) {
      std::string text = make_request_body(*manifest);
      std::string collection = get_collection_path(parser_.parse(text));
      responses.push_back(client_.send(kube::Request::make_create(std::move(collection), std::move(text))));
    }
    for (std::size_t index = 0; index < members.size(); ++index) {
      const Manifest& manifest = *members[index];
      kube::Response response = responses[index].get();
      // A new cluster already has some Namespaces, two PriorityClasses and a Service.
      if (response.status == kube::kConflict) {
        if (manifest.kind != "Namespace") continue;
        response = client_.send_and_wait(kube::Request::make_patch(
            kube::get_resource("Namespace").get_path({}, manifest.name), make_request_body(manifest)));
      }
      if (!response.is_ok()) {
        throw api::InputError(fmt::format("{}: {} {}: the API server rejected it: {}", to_string(manifest.origin),
                                          manifest.kind, manifest.name, response.format_error()));
      }
      uids_[{manifest.kind, manifest.ns, manifest.name}] = parser_.parse(response.body)["metadata"]["uid"].get_view();
    }
  }

  std::string make_request_body(const Manifest& manifest) {
    const Json object = parser_.parse(manifest.text);
    Document body = Document::parse(object.dump());
    // A drill accepts these two beta versions, but the current API server serves only the GA versions.
    const std::string_view version = object["apiVersion"].get_view();
    if (version.empty() || version == "batch/v1beta1" || version == "policy/v1beta1")
      body["apiVersion"] = kube::get_resource(manifest.kind).get_api_version();
    erase_fields(body, {"metadata"},
                 {"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "finalizers",
                  "deletionTimestamp", "deletionGracePeriodSeconds"});
    set_field(body, {"metadata", "name"}, manifest.name);
    set_field(body, {"metadata", "namespace"}, manifest.ns);
    if (const Json owners = object["metadata"]["ownerReferences"])
      set_field(body, {"metadata", "ownerReferences"}, update_owner_references(manifest, owners));
    adapt_manifest(manifest, object, speed_, body);
    return body.dump();
  }

  // Sets each owner's new uid, and omits the owners that are absent: a dangling reference would get the object
  // garbage-collected.
  Document update_owner_references(const Manifest& manifest, Json owners) {
    Document updated = Document::array();
    for (const Json owner : owners.get_items()) {
      const std::string kind = owner["kind"].get_string();
      const auto found = uids_.find({kind, kind == "Node" ? "" : manifest.ns, owner["name"].get_string()});
      if (found != uids_.end()) {
        updated.emplace_back(Document::parse(owner.dump()))["uid"] = found->second;
      } else if (manifest.kind == "Pod" && owner["controller"].get_bool()) {
        ++orphan_count_;
      }
    }
    return updated;
  }

  kube::Client& client_;
  const Manifests& manifests_;
  int speed_;
  JsonParser parser_;
  std::map<ObjectKey, std::string> uids_;
  std::int64_t orphan_count_ = 0;
};

}  // namespace

std::vector<std::string> load_manifests(kube::Client& client, const Manifests& manifests, int speed) {
  return ManifestLoader(client, manifests, speed).run();
}

}  // namespace zonal::live::lab
