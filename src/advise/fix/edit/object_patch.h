// A patch to one Kubernetes object, stored as JSON so that fields which zonal does not model are preserved.
#pragma once

#include <string>
#include <string_view>

#include "advise/fix/edit/field_edit.h"

namespace zonal::advise {

struct ObjectPatch {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string original;  // Empty for a new object.
  std::string patch;     // A JSON merge patch, without apiVersion, kind and name. Empty for a new object.
  std::string patched_object;
};

// Applies `edits` to `original`. Deletions of absent fields are dropped; if no edit remains, `patch` is empty.
[[nodiscard]] ObjectPatch make_object_patch(std::string_view original, std::string_view ns, FieldEdits edits);

// Returns the strategic merge patch that kustomize and `kubectl patch` take, with the object's apiVersion, kind and
// name. `object_patch` must not be for a new object.
[[nodiscard]] std::string make_strategic_patch(const ObjectPatch& object_patch);

// The fields that a patch touches, as JSON objects.
struct PatchedFields {
  std::string before;  // Empty for a new object.
  std::string after;
};

[[nodiscard]] PatchedFields extract_patched_fields(const ObjectPatch& object_patch);

}  // namespace zonal::advise
