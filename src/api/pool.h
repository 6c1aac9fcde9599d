// Interns pod specs, label sets and owners, so that memory use scales with the number of workloads instead of replicas.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "api/pod.h"

namespace zonal::api {

// Thread-safe.
class Pool {
 public:
  using LabelView = std::pair<std::string_view, std::string_view>;

  Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  SharedSpec intern_spec(PodSpec spec);
  SharedLabels intern_labels(std::span<const LabelView> entries);
  std::shared_ptr<const Owner> intern_owner(std::string_view group, std::string_view kind, std::string_view name);

  // A bounded cache that avoids decoding the spec of each replica again. `signature` identifies all fields that the
  // spec was decoded from. find_cached_spec() returns null on a miss.
  [[nodiscard]] SharedSpec find_cached_spec(std::string_view signature) const;
  void cache_spec(std::string_view signature, SharedSpec spec);

  // Frees the entries that have no other references. A long-running process should call this periodically.
  void prune();

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace zonal::api
