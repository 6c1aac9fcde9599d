// Metadata common to all objects: name, labels, controller and source location.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "api/labels.h"
#include "model/object_ref.h"

namespace zonal::api {

using UnixSeconds = std::int64_t;  // 0 if the object has no timestamp.

struct Owner {
  std::string group;
  std::string kind;
  std::string name;
  bool operator==(const Owner&) const = default;
};

struct Meta {
  std::string name;
  std::string ns;  // Empty for cluster-scoped kinds.
  std::string uid;
  SharedLabels labels = get_empty_labels();
  Labels annotations;                  // Only the keys that is_known_annotation() accepts.
  std::shared_ptr<const Owner> owner;  // The controller, if there is one.
  UnixSeconds created = 0;
  bool deleting = false;
  Origin origin;

  // True if an API server has stored the object, so defaulting and admission have already run.
  [[nodiscard]] bool is_stored() const { return !uid.empty(); }
  [[nodiscard]] std::string get_key() const { return ns.empty() ? name : ns + "/" + name; }
};

// True for the annotations that affect a result. All others are dropped during decoding, since they are large and may
// contain secrets.
[[nodiscard]] bool is_known_annotation(std::string_view key);

}  // namespace zonal::api
