// A map from names to ids that supports lookup by std::string_view.
#pragma once

#include <string>
#include <string_view>

#include "base/abseil.h"

namespace zonal::cluster {

template <typename Id>
class NameIndex {
 public:
  [[nodiscard]] Id find(std::string_view name) const {
    const auto found = ids_.find(to_absl_view(name));
    return found == ids_.end() ? Id::kNone : found->second;
  }

  // Calls `make` to create the id if `name` is new.
  template <typename Make>
  Id intern(std::string_view name, const Make& make) {
    Id id = find(name);
    if (id == Id::kNone) ids_.emplace(name, id = make());
    return id;
  }

  void erase(std::string_view name) { ids_.erase(to_absl_view(name)); }

 private:
  static absl::string_view to_absl_view(std::string_view name) { return {name.data(), name.size()}; }

  absl::flat_hash_map<std::string, Id> ids_;
};

}  // namespace zonal::cluster
