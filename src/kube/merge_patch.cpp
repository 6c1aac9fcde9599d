#include "kube/merge_patch.h"

#include <nlohmann/json.hpp>

namespace zonal::kube {

std::string apply_merge_patch(std::string_view object, std::string_view patch) {
  nlohmann::ordered_json patched = nlohmann::ordered_json::parse(object);
  patched.merge_patch(nlohmann::ordered_json::parse(patch));
  return patched.dump();
}

}  // namespace zonal::kube
