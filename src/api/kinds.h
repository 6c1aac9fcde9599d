// The table of kinds. Decoding, live reads, snapshots and request paths all use it, and a test compares the roles in
// deploy/ with it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "api/decode/decode.h"

namespace zonal::api {

struct Kind {
  // How a live read requests the kind. With kByName, a role can allow only those names.
  enum class Listing : std::uint8_t { kAll, kByName, kNever };

  std::string_view group;
  std::string_view version;
  std::string_view name;
  std::string_view plural;  // Empty if the API server does not serve the kind.
  bool namespaced = true;
  bool may_run_pods = false;  // True for Pod, and for a kind whose controller creates pods.
  // Null for a kind that zonal only writes. In the input, such a kind is unknown.
  Object (*decode)(Json object, Meta meta, const DecodeContext& context) = nullptr;
  const std::type_info* decoded_type = nullptr;  // Null if several kinds share the type: Workload and Custom.
  Listing listing = Listing::kAll;
  std::vector<std::string_view> listed_names;  // For Listing::kByName.
  // The fields that a snapshot retains besides metadata, in the syntax of kube::FieldFilter.
  std::string snapshot_fields;
};

// In the order of a snapshot.
[[nodiscard]] std::span<const Kind> get_kinds();

// Returns the row that decodes this type, or null. An empty `api_version` matches any group.
[[nodiscard]] const Kind* find_decoded_kind(std::string_view api_version, std::string_view name);

// Throws std::logic_error if the table has no such row.
[[nodiscard]] const Kind& get_kind(std::string_view name);

// "apps" for "apps/v1", and "" for "v1".
[[nodiscard]] constexpr std::string_view get_api_group(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? std::string_view() : api_version.substr(0, slash);
}

// True for the ConfigMaps that zonal reads: the listed names, and the mesh configuration of each Istio revision.
[[nodiscard]] bool is_known_config_map(std::string_view name);

// The subsets of a claim's spec, of an in-tree disk and of Istio's settings that several snapshot fields share.
struct SharedSnapshotFields {
  std::string claim_spec;
  std::string disks;
  std::string locality;
  std::string port_policy;
};
[[nodiscard]] SharedSnapshotFields make_shared_snapshot_fields();

}  // namespace zonal::api
