// The gate: decides which findings of `drill` and `check` fail a CI pipeline.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/exit_status.h"
#include "app/gate/baseline.h"
#include "app/gate/waiver.h"
#include "model/finding.h"

namespace zonal::app {

inline constexpr Rule kUncheckedRule{"unchecked", "zonal cannot judge a part of the input",
                                     "Give zonal what is missing, or check it by other means and waive it."};

// The effect of a finding on the exit status, unless the finding is suppressed.
enum class GateLevel : std::uint8_t { kFails, kUnknown, kRemark };
enum class SuppressionState : std::uint8_t { kNew, kKnown, kWaived };

[[nodiscard]] std::string_view get_name(GateLevel level);
[[nodiscard]] std::string_view get_name(SuppressionState suppression);

// The findings of one object for one rule, which is the unit of baselines and waivers.
struct GateEntry {
  std::vector<Finding> findings;  // Never empty.
  GateLevel level = GateLevel::kFails;
  SuppressionState suppression = SuppressionState::kNew;
  std::optional<Waiver> waiver;  // If set and `suppression` is not kWaived, the waiver has expired.

  [[nodiscard]] const Rule& get_rule() const { return *findings.front().rule; }
  [[nodiscard]] const ObjectRef& get_object() const { return findings.front().object; }
  [[nodiscard]] bool affects_exit_status() const {
    return level != GateLevel::kRemark && suppression == SuppressionState::kNew;
  }
};

struct GateResult {
  std::string command;
  std::vector<GateEntry> entries;  // Sorted by level, failures first.
  bool has_baseline = false;
  int stale_entry_count = 0;  // Baseline entries that no longer match a finding.

  [[nodiscard]] int count_entries(GateLevel level, SuppressionState suppression = SuppressionState::kNew) const;
  [[nodiscard]] int count_entries(SuppressionState suppression) const;  // Excludes remarks.
  [[nodiscard]] ExitStatus get_exit_status() const {
    return select_exit_status(count_entries(GateLevel::kFails) > 0, count_entries(GateLevel::kUnknown) > 0);
  }
};

struct GateOptions {
  std::optional<std::string> config_path;
  std::optional<std::string> baseline_path;
  bool writes_baseline = false;  // Accept all findings, and save them in `baseline_path`.
};

class Gate {
 public:
  // Reads the waivers and the baseline, so that an invalid file is reported before any simulation.
  Gate(std::string command, GateOptions options);

  void add_finding(const Finding& finding, GateLevel level);

  // Marks the entries that are waived or in the baseline, after writing the baseline if that was requested.
  [[nodiscard]] GateResult evaluate() &&;

 private:
  void apply_waivers();
  void write_baseline();
  void apply_baseline();

  GateOptions options_;
  std::vector<Waiver> waivers_;
  Baseline baseline_;
  GateResult result_;
  std::map<std::pair<ObjectRef, const Rule*>, std::size_t> entry_indexes_;
};

}  // namespace zonal::app
