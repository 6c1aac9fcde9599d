// Objects as their original JSON. The lab sends this text to the API server instead of zonal's decoded form, so that a
// field that zonal ignores appears as a difference.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "api/objects.h"

namespace zonal::live::lab {

struct Manifest {
  std::string kind;
  std::string ns;  // Empty for cluster-scoped kinds.
  std::string name;
  std::string text;  // JSON.
  Origin origin;
  api::Object decoded;
};

class Manifests {
 public:
  explicit Manifests(std::string default_namespace = "default") : default_namespace_(std::move(default_namespace)) {}

  // A later object replaces an earlier one of the same group, kind, namespace and name, as with -f in other commands.
  // Both functions throw InputError.
  void add(std::string text, const Origin& origin = {});
  void add_path(const std::string& path);

  [[nodiscard]] const std::vector<Manifest>& get_all() const { return manifests_; }
  [[nodiscard]] bool has_kind(std::string_view kind) const;
  [[nodiscard]] api::Objects to_objects() const;  // Calls finish() on the result.

 private:
  std::string default_namespace_;
  std::vector<Manifest> manifests_;
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> indexes_;
};

}  // namespace zonal::live::lab
