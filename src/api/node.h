// Nodes, taints and tolerations.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/quantity.h"

namespace zonal::api {

inline constexpr std::string_view kUnreachableTaint = "node.kubernetes.io/unreachable";
inline constexpr std::string_view kNotReadyTaint = "node.kubernetes.io/not-ready";
inline constexpr std::string_view kUnschedulableTaint = "node.kubernetes.io/unschedulable";
inline constexpr std::string_view kOutOfServiceTaint = "node.kubernetes.io/out-of-service";

enum class Effect : std::uint8_t { kAny, kNoSchedule, kPreferNoSchedule, kNoExecute };
[[nodiscard]] std::string_view get_name(Effect effect);

struct Taint {
  std::string key;
  std::string value;
  Effect effect = Effect::kNoSchedule;
  bool operator==(const Taint&) const = default;
};

[[nodiscard]] std::string to_string(const Taint& taint);  // "key=value:Effect"

struct Toleration {
  std::string key;  // An empty key matches every taint key.
  std::string value;
  bool any_value = false;  // The operator Exists.
  Effect effect = Effect::kAny;
  std::optional<std::int64_t> seconds;

  [[nodiscard]] bool tolerates(const Taint& taint) const;
  bool operator==(const Toleration&) const = default;
};

// Returns the first toleration that matches `taint`, whose tolerationSeconds is the effective value, or null.
[[nodiscard]] const Toleration* find_toleration(std::span<const Toleration> tolerations, const Taint& taint);

// Nodes list up to a hundred long image names each. The names are only compared, so a hash is stored instead.
[[nodiscard]] std::uint64_t hash_image_name(std::string_view name);

struct NodeImage {
  std::uint64_t digest = 0;
  std::int64_t bytes = 0;
  bool operator==(const NodeImage&) const = default;
};

struct Node {
  Meta meta;
  std::vector<Taint> taints;
  bool unschedulable = false;
  bool ready = true;  // A hand-written Node with no conditions counts as Ready.
  Resources allocatable;
  std::vector<NodeImage> images;

  // The zone and region that the scheduler and the node controller use: the beta label takes precedence.
  [[nodiscard]] std::string_view get_zone() const;
  [[nodiscard]] std::string_view get_region() const;
};

}  // namespace zonal::api
