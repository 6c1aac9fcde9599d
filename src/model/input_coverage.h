// What was read, and what in the input was not analyzed. It stores identities and origins, never an object's values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/object_ref.h"

namespace zonal {

// Counts every item but stores only the first kCapacity, so that memory does not grow with the input.
template <typename T>
struct CappedList {
  static constexpr std::size_t kCapacity = 1000;

  void add(T item) {
    if (++total_count <= kCapacity) items.push_back(std::move(item));
  }

  std::size_t total_count = 0;
  std::vector<T> items;
};

// A directory entry, or one document of a file in a directory, that was not read as a manifest.
struct SkippedFile {
  enum class Reason : std::uint8_t {
    kHidden,       // The name of the file or subdirectory starts with a dot.
    kFileName,     // The name is not that of a manifest.
    kNotManifest,  // The document has no field of a Kubernetes object, as in a values.yaml.
  };
  Origin origin;
  Reason reason{};
};

struct DuplicateObject {
  ObjectRef object;  // With the origin of the later definition, which takes precedence.
  Origin replaced_origin;
};

struct InputCoverage {
  using GroupKind = std::pair<std::string, std::string>;

  void add_skipped_object(ObjectRef object) {
    CappedList<ObjectRef>& objects = skipped_objects[{object.group, object.kind}];
    objects.add(std::move(object));
  }

  CappedList<std::string> sources;  // File names and server URLs, in input order.
  std::size_t decoded_count = 0;    // Objects that were read and not skipped, including duplicates.

  // Objects of unknown kinds, and the ConfigMaps that zonal does not use. `ns` is as written in the input.
  std::map<GroupKind, CappedList<ObjectRef>> skipped_objects;
  CappedList<SkippedFile> skipped_files;
  CappedList<DuplicateObject> duplicates;
  std::set<std::string> forbidden_kinds;  // The kinds that a live read or a snapshot was not allowed to list.
};

}  // namespace zonal
