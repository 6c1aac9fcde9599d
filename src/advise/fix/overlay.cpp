#include "advise/fix/overlay.h"

#include "api/decode/decode.h"

namespace zonal::advise {
namespace {

template <typename T>
void merge_patched_object(api::Objects& objects, api::Shared<T> patched) {
  api::Shared<T>& existing = *std::ranges::find_if(objects.all<T>(), [&](const api::Shared<T>& each) {
    if constexpr (std::is_same_v<T, api::Workload>) {
      if (each->kind != patched->kind) return false;
    }
    return each->meta.name == patched->meta.name && each->meta.ns == patched->meta.ns;
  });
  api::Objects both;
  both.all<T>() = {existing, std::move(patched)};
  both.finish();
  existing = both.all<T>().front();
}

}  // namespace

api::Objects FixOverlay::apply_fixes(const std::vector<WorkloadFixSearch*>& searches) {
  api::Objects objects = objects_;
  for (const WorkloadFixSearch* each : searches) {
    const FixTarget& fix_target = each->target();
    for (const ObjectPatch& patch : each->get_candidate().patches) {
      const api::Object patched =
          api::decode_object(parser_.parse(patch.patched_object), {.pool = pool_,
                                                                   .default_namespace = patch.ns,
                                                                   .origin = fix_target.object->meta.origin,
                                                                   .text = patch.patched_object});
      if (const auto* workload = std::get_if<api::Shared<api::Workload>>(&patched)) {
        merge_patched_object(objects, *workload);
      } else if (const auto* autoscaler = std::get_if<api::Shared<api::PodAutoscaler>>(&patched)) {
        merge_patched_object(objects, *autoscaler);
      } else {
        merge_patched_object(objects, std::get<api::Shared<api::Budget>>(patched));
      }
    }
  }
  return objects;
}

}  // namespace zonal::advise
