#include "simulate/synthetic/synthetic_storage.h"

#include <set>

#include "api/admission.h"
#include "simulate/controllers/volumes.h"

namespace zonal::simulate {
namespace {

api::StorageClass make_zonal_storage_class(const std::string& name, bool is_default) {
  return {.meta = {.name = name},
          .provisioner = std::string(kSyntheticProvisioner),
          .waits_for_consumer = true,
          .is_default = is_default};
}

void add_missing_claims(api::Objects& objects) {
  std::set<std::string> known;
  for (const auto& claim : objects.all<api::Claim>()) known.insert(claim->meta.get_key());
  const auto add_claims = [&](const std::string& ns, const std::vector<std::string>& names, bool is_shared) {
    for (const std::string& name : names) {
      const api::Meta meta{.name = name, .ns = ns};
      if (!known.insert(meta.get_key()).second) continue;
      objects.add(api::Claim{meta, {.access = is_shared ? api::kReadWriteMany : api::kReadWriteOnce}});
    }
  };
  // A claim that several replicas mount concurrently must be a shared file system.
  for (const auto& each : objects.all<api::Workload>()) {
    add_claims(each->meta.ns, each->pod.claims, each->replicas > 1 || each->kind == api::WorkloadKind::kDaemonSet);
  }
  for (const auto& pod : objects.all<api::Pod>()) {
    std::vector<std::string> names = pod->claims;
    for (const api::ClaimTemplate& each : pod->spec->ephemeral_claims)
      names.push_back(pod->meta.name + "-" + each.name);
    add_claims(pod->meta.ns, names, false);
  }
}

}  // namespace

void generate_synthetic_storage(api::Objects& objects) {
  std::set<std::string> volumes;
  std::set<std::string> classes_with_volumes;
  for (const auto& volume : objects.all<api::Volume>()) {
    volumes.insert(volume->meta.name);
    classes_with_volumes.insert(volume->storage_class);
  }
  std::set<std::string> classes{""};
  bool has_default = false;
  for (auto& each : objects.all<api::StorageClass>()) {
    classes.insert(each->meta.name);
    has_default = has_default || each->is_default;
    if (each->provisioner != api::kNoProvisioner || classes_with_volumes.contains(each->meta.name)) continue;
    api::StorageClass local = *each;
    local.provisioner = "local.zonal.invalid";
    each = std::make_shared<const api::StorageClass>(std::move(local));
  }
  const auto add_class = [&](const std::string& name, bool is_default) {
    if (classes.insert(name).second) objects.add(make_zonal_storage_class(name, is_default));
  };
  if (!has_default) add_class(classes.contains("standard") ? "zonal-default" : "standard", true);
  objects.all<api::CsiDriver>().clear();  // No driver reports storage capacity for synthetic nodes.

  add_missing_claims(objects);
  const api::Admission admission(objects);
  for (auto& each : objects.all<api::Claim>()) {
    if (volumes.contains(each->volume)) continue;
    api::Claim claim{each->meta, admission.admit(each->spec)};
    claim.meta.uid.clear();
    add_class(claim.spec.storage_class.value_or(""), false);
    each = std::make_shared<const api::Claim>(std::move(claim));
  }
  for (const auto& workload : objects.all<api::Workload>()) {
    for (const auto* templates : {&workload->claim_templates, &workload->pod.spec->ephemeral_claims}) {
      for (const api::ClaimTemplate& each : *templates) add_class(each.spec.storage_class.value_or(""), false);
    }
  }
}

}  // namespace zonal::simulate
