// The verdicts on a workload or a Service. Logic reads their properties, never the order of the enumerators.
#pragma once

#include <array>
#include <cstdint>

#include "model/rule.h"

namespace zonal {

enum class Verdict : std::uint8_t { kDown, kStuck, kUnknown, kSlow, kDegraded, kRecovers, kBroken };

struct VerdictProperties {
  Verdict verdict;
  Rule rule;                // The id is the verdict's name.
  bool is_failure = false;  // The subject does not survive. These verdicts are the default of --fail-on.
  bool is_fixable = false;  // `zonal fix` accepts the verdict in --fail-on.
};

// Worst first, which is the order of reports.
inline constexpr auto kVerdicts = std::to_array<VerdictProperties>({
    {Verdict::kDown,
     {"down", "The failure takes it below its floor of ready pods, or leaves clients with no route",
      "Keep ready pods in more than one zone, and a route to them; zonal fix looks for the smallest such change."},
     /*is_failure=*/true,
     /*is_fixable=*/true},
    {Verdict::kStuck,
     {"stuck",
      "Its lost pods are never replaced",
      "Loosen the rule or add the room that the cause names; zonal fix looks for the smallest such change.",
      {"down"}},
     /*is_failure=*/true,
     /*is_fixable=*/true},
    // `unknown` may hide an outage, so `stuck` does not cover it.
    {Verdict::kUnknown,
     {"unknown",
      "zonal cannot tell what the failure does to it",
      "Give zonal what the cause asks for, or check it by other means and waive it.",
      {"down"}},
     /*is_failure=*/false,
     /*is_fixable=*/true},
    {Verdict::kSlow,
     {"slow",
      "It recovers later than --recover-within",
      "Shorten its toleration of unreachable nodes, or have dead Nodes deleted sooner.",
      {"stuck", "down"}},
     /*is_failure=*/false,
     /*is_fixable=*/true},
    {Verdict::kDegraded,
     {"degraded",
      "Its missing pods wait for the dead nodes to return",
      "Make sure that the remaining pods can carry the load.",
      {"stuck", "down"}}},
    {Verdict::kRecovers,
     {"recovers", "It loses pods and gets them back in time", "None is needed.", {"stuck", "down"}}},
    {Verdict::kBroken,
     {"broken", "It is short of pods before any failure", "zonal explain says why a pod is Pending."}},
});

// The index of `verdict` in kVerdicts: lower is worse.
[[nodiscard]] constexpr std::size_t get_rank(Verdict verdict) {
  std::size_t rank = 0;
  while (kVerdicts[rank].verdict != verdict) ++rank;
  return rank;
}

[[nodiscard]] constexpr const VerdictProperties& get_properties(Verdict verdict) {
  return kVerdicts[get_rank(verdict)];
}
[[nodiscard]] constexpr std::string_view get_name(Verdict verdict) { return get_properties(verdict).rule.id; }

// A set of verdicts.
class VerdictSet {
 public:
  // The verdicts that have `property`.
  [[nodiscard]] static constexpr VerdictSet select_by(bool VerdictProperties::* property) {
    VerdictSet set;
    for (const VerdictProperties& each : kVerdicts) {
      if (each.*property) set.insert(each.verdict);
    }
    return set;
  }
  constexpr void insert(Verdict verdict) { bits_ |= 1U << get_rank(verdict); }
  constexpr void intersect(VerdictSet other) { bits_ &= other.bits_; }
  [[nodiscard]] constexpr bool contains(Verdict verdict) const { return (bits_ >> get_rank(verdict) & 1U) != 0; }

 private:
  std::uint32_t bits_ = 0;
};

inline constexpr VerdictSet kFailureVerdicts = VerdictSet::select_by(&VerdictProperties::is_failure);
inline constexpr VerdictSet kFixableVerdicts = VerdictSet::select_by(&VerdictProperties::is_fixable);

}  // namespace zonal
