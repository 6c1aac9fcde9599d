#include "api/objects.h"

#include <fmt/core.h>

#include "api/admission.h"
#include "api/kinds.h"
#include "base/abseil.h"
#include "base/error.h"

namespace zonal::api {
namespace {

struct GroupKindView {
  std::string_view group;
  std::string_view kind;
};

// Distinguishes the kinds that share the type T. Empty if T represents only one kind.
template <typename T>
GroupKindView get_subtype(const T& object) {
  if constexpr (std::is_same_v<T, Workload>) return {{}, get_name(object.kind)};
  if constexpr (std::is_same_v<T, Custom>) {
    const Kind* known = object.group.empty() ? find_decoded_kind("", object.kind) : nullptr;  // Without apiVersion.
    return {known != nullptr ? known->group : std::string_view(object.group), object.kind};
  }
  return {};
}

ObjectRef make_object_ref(const std::type_info& type, GroupKindView subtype, const Meta& meta) {
  for (const Kind& kind : get_kinds()) {
    if (type == typeid(Workload) ? kind.name == subtype.kind : kind.decoded_type && *kind.decoded_type == type)
      subtype = {kind.group, kind.name};
  }
  return {std::string(subtype.group), std::string(subtype.kind), meta.ns, meta.name, meta.origin};
}

// Merges `later` over `earlier` as `kubectl apply` would: fields set by the server or a controller are preserved.
template <typename T>
Shared<T> merge_objects(const T& earlier, Shared<T> later) {
  if (later->meta.is_stored() && !std::is_same_v<T, Workload> && !std::is_same_v<T, Service>) return later;
  auto merged = std::make_shared<T>(*later);
  if (!later->meta.is_stored()) {
    merged->meta.uid = earlier.meta.uid;
    merged->meta.created = earlier.meta.created;
  }
  if constexpr (std::is_same_v<T, Workload>) {
    if (!merged->replicas) merged->replicas = earlier.replicas;
    if (!later->meta.is_stored()) {
      merged->update_revision = earlier.update_revision;
      merged->job.finished = earlier.job.finished;
    }
    const PodTemplate& running = earlier.replaced_template ? *earlier.replaced_template : earlier.pod;
    if (earlier.meta.is_stored() && !is_same_template(running, later->pod)) merged->replaced_template = running;
  } else if constexpr (std::is_same_v<T, Claim>) {
    if (merged->volume.empty() && earlier.bound) {
      merged->volume = earlier.volume;
      merged->bound = true;
    }
    if (!merged->spec.storage_class) merged->spec.storage_class = earlier.spec.storage_class;
  } else if constexpr (std::is_same_v<T, Service>) {
    merged->outdates_slices = earlier.outdates_slices || !has_same_slices(earlier, *later);
  } else if constexpr (std::is_same_v<T, Pod>) {
    merged->meta.uid.clear();  // The new spec has not passed admission.
  }
  return merged;
}

// Assigns an index to each (group, kind, namespace, name), in order of first occurrence. Stores string views, so the
// strings must outlive it.
class ObjectIndex {
 public:
  explicit ObjectIndex(std::size_t max_count) { indexes_.reserve(max_count); }

  std::size_t find_or_add(GroupKindView type, const Meta& meta) {
    const Key key{{type.group.data(), type.group.size()}, {type.kind.data(), type.kind.size()}, meta.ns, meta.name};
    return indexes_.try_emplace(key, indexes_.size()).first->second;
  }

 private:
  using Key = std::tuple<absl::string_view, absl::string_view, absl::string_view, absl::string_view>;
  absl::flat_hash_map<Key, std::size_t> indexes_;
};

template <typename T>
void merge_duplicates(std::vector<Shared<T>>& objects, CappedList<DuplicateObject>& duplicates) {
  ObjectIndex object_index(objects.size());
  std::vector<Shared<T>> replaced;  // Keeps alive the strings that the keys of `object_index` refer to.
  std::size_t unique_count = 0;
  for (Shared<T>& object : objects) {
    const std::size_t index = object_index.find_or_add(get_subtype(*object), object->meta);
    if (index == unique_count) {
      objects[unique_count++].swap(object);
    } else {
      if constexpr (!std::is_same_v<T, Provenance>)
        duplicates.add({make_object_ref(typeid(T), get_subtype(*object), object->meta), objects[index]->meta.origin});
      replaced.push_back(objects[index]);
      objects[index] = merge_objects(*replaced.back(), object);
    }
  }
  objects.resize(unique_count);
}

void throw_if_rejected(const Meta& meta, std::string_view kind, const PodSpec& spec) {
  if (spec.rejected.empty()) return;
  throw InputError(fmt::format("{}: {} {}: {}", to_string(meta.origin), kind, meta.get_key(), spec.rejected.front()));
}

}  // namespace

void Objects::add(Object object) {
  std::visit(
      [this]<typename Alternative>(Alternative& alternative) {
        if constexpr (!std::is_same_v<Alternative, std::monostate>) {
          std::get<std::vector<Alternative>>(vectors_).push_back(std::move(alternative));
        }
      },
      object);
}

void Objects::finish() {
  for (const auto& provenance : all<Provenance>()) coverage_.forbidden_kinds.insert_range(provenance->forbidden_kinds);
  std::apply([this](auto&... kinds) { (merge_duplicates(kinds, coverage_.duplicates), ...); }, vectors_);

  const Admission admission(*this);
  // Hand-written replicas share a spec and labels, and so may share the admitted spec.
  absl::flat_hash_map<std::tuple<SharedSpec, SharedLabels, std::string>, SharedSpec> admitted;
  for (Shared<Pod>& pod : all<Pod>()) {
    if (pod->meta.is_stored()) continue;
    SharedSpec& spec = admitted[{pod->spec, pod->meta.labels, pod->meta.ns}];
    if (!spec) spec = std::make_shared<const PodSpec>(admission.admit(*pod->spec, pod->meta.ns, *pod->meta.labels));
    auto copy = std::make_shared<Pod>(*pod);
    copy->spec = spec;
    pod = std::move(copy);
  }
  for (Shared<Claim>& claim : all<Claim>()) {
    if (claim->spec.storage_class || !claim->volume.empty()) continue;
    auto copy = std::make_shared<Claim>(*claim);
    copy->spec = admission.admit(claim->spec);
    claim = std::move(copy);
  }
}

void Objects::require_valid() const {
  // A stored object was already accepted by an API server, possibly under an older version's rules.
  for (const auto& pod : all<Pod>()) {
    if (!pod->meta.is_stored()) throw_if_rejected(pod->meta, "Pod", *pod->spec);
  }
  for (const auto& workload : all<Workload>()) {
    if (workload->meta.is_stored() && !workload->replaced_template) continue;
    throw_if_rejected(workload->meta, get_name(workload->kind), *workload->pod.spec);
  }
}

bool Objects::empty() const {
  return std::apply([](const auto&... kinds) { return (kinds.empty() && ...); }, vectors_);
}

}  // namespace zonal::api
