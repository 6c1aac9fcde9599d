// The types of controller that replace a deleted pod, and their properties. The order of the types has no meaning.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

namespace zonal::cluster {

enum class Controller : std::uint8_t {
  kNone,     // A bare pod.
  kUnknown,  // An operator that zonal does not model.
  kByName,   // An operator that recreates each pod, with the same volumes, once the old pod is deleted.
  kReplicaSet,
  kDeployment,
  kStatefulSet,
  kDaemonSet,
  kJob,
};

struct ControllerProperties {
  bool replaces_pods = false;     // It is known to replace a deleted pod.
  bool is_built_in = false;       // It is simulated as a Kubernetes controller, which creates pods from a template.
  bool has_stable_names = false;  // A replacement has the old pod's name, so it waits until that pod is deleted.
  bool is_scalable = false;       // It has a replica count that a user or a pod autoscaler can set.
  bool supports_rollout = false;  // It replaces its pods when its template changes.
};

// Indexed by Controller.
inline constexpr auto kControllerProperties = std::to_array<ControllerProperties>({
    // clang-format off
    // replaces built-in stable scalable rollout
    {false,     false,   false, false,   false},  // kNone
    {false,     false,   false, false,   false},  // kUnknown
    {true,      false,   true,  false,   false},  // kByName
    {true,      true,    false, true,    false},  // kReplicaSet
    {true,      true,    false, true,    true},   // kDeployment
    {true,      true,    true,  true,    true},   // kStatefulSet
    {true,      true,    false, false,   true},   // kDaemonSet
    {true,      true,    false, false,   false},  // kJob
    // clang-format on
});

[[nodiscard]] constexpr const ControllerProperties& get_properties(Controller type) {
  return kControllerProperties[std::to_underlying(type)];
}
[[nodiscard]] constexpr bool replaces_pods(Controller type) { return get_properties(type).replaces_pods; }
[[nodiscard]] constexpr bool is_built_in(Controller type) { return get_properties(type).is_built_in; }
[[nodiscard]] constexpr bool has_stable_names(Controller type) { return get_properties(type).has_stable_names; }
[[nodiscard]] constexpr bool is_scalable(Controller type) { return get_properties(type).is_scalable; }
[[nodiscard]] constexpr bool supports_rollout(Controller type) { return get_properties(type).supports_rollout; }

}  // namespace zonal::cluster
