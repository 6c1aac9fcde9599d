// The identity of a Kubernetes object, and where it was read.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>

namespace zonal {

struct Origin {
  std::shared_ptr<const std::string> file;
  std::uint32_t line = 0;  // 1-based; 0 if unknown.
  std::uint32_t item = 0;  // The 1-based index in a List; 0 outside a List.
};

// Such as "cluster.json:12 (item 3)".
[[nodiscard]] std::string to_string(const Origin& origin);

struct ObjectRef {
  std::string group;  // Empty for the core API group.
  std::string kind;
  std::string ns;  // Empty for a cluster-scoped kind.
  std::string name;
  Origin origin;  // Not part of the identity.

  // "Kind/namespace/name" or "Kind/name": the key in reports and baselines. It omits the group, so it is no identity.
  [[nodiscard]] std::string get_key() const { return kind + "/" + (ns.empty() ? "" : ns + "/") + name; }

  [[nodiscard]] auto get_sort_key() const { return std::tie(ns, name, kind, group); }
  bool operator==(const ObjectRef& other) const { return get_sort_key() == other.get_sort_key(); }
  auto operator<=>(const ObjectRef& other) const { return get_sort_key() <=> other.get_sort_key(); }
};

}  // namespace zonal
