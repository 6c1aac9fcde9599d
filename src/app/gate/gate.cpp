#include "app/gate/gate.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "app/config.h"
#include "base/abseil.h"
#include "base/error.h"
#include "input/atomic_file.h"
#include "input/input_stream.h"

namespace zonal::app {
namespace {

Baseline read_baseline(const std::string& path) {
  const std::string text = input::convert_to_utf8(input::open_file(path))->read_all();
  try {
    return decode_baseline(JsonParser().parse(text));
  } catch (const api::InputError& error) {
    throw api::InputError(fmt::format("{}: {}", path, error.what()));
  }
}

// Reads the existing file, so that the other command's entries are kept and a file that is not a baseline is not
// overwritten.
Baseline read_baseline_for_update(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return {};
  try {
    return read_baseline(path);
  } catch (const api::InputError& error) {
    throw api::InputError(fmt::format("--write-baseline replaces only a baseline that it can read: {}", error.what()));
  }
}

// The rules whose suppression also suppresses `rule`, starting with `rule`. Some are empty.
std::array<std::string_view, 3> get_covering_rules(const Rule& rule) {
  return {rule.id, rule.covered_by[0], rule.covered_by[1]};
}

bool is_waiver_applicable(const Waiver& waiver, const GateEntry& entry) {
  const auto is_listed = [&](std::string_view rule) { return std::ranges::contains(waiver.rules, rule); };
  return waiver.matches_object(entry.get_object()) &&
         (waiver.rules.empty() || std::ranges::any_of(get_covering_rules(entry.get_rule()), is_listed));
}

}  // namespace

std::string_view get_name(GateLevel level) {
  return std::array{"fails", "unknown", "remark"}[static_cast<std::size_t>(level)];
}

std::string_view get_name(SuppressionState suppression) {
  return std::array{"new", "known", "waived"}[static_cast<std::size_t>(suppression)];
}

int GateResult::count_entries(GateLevel level, SuppressionState suppression) const {
  return static_cast<int>(std::ranges::count_if(
      entries, [&](const GateEntry& each) { return each.level == level && each.suppression == suppression; }));
}

int GateResult::count_entries(SuppressionState suppression) const {
  return count_entries(GateLevel::kFails, suppression) + count_entries(GateLevel::kUnknown, suppression);
}

Gate::Gate(std::string command, GateOptions options)
    : options_(std::move(options)), waivers_(read_waivers(options_.config_path)), result_{std::move(command)} {
  if (!options_.baseline_path) return;
  baseline_ = options_.writes_baseline ? read_baseline_for_update(*options_.baseline_path)
                                       : read_baseline(*options_.baseline_path);
}

void Gate::add_finding(const Finding& finding, GateLevel level) {
  const auto [index, is_new] = entry_indexes_.try_emplace({finding.object, finding.rule}, result_.entries.size());
  if (is_new) result_.entries.push_back({.level = level});
  result_.entries[index->second].findings.push_back(finding);
}

GateResult Gate::evaluate() && {
  std::ranges::stable_sort(result_.entries, {}, &GateEntry::level);
  apply_waivers();
  if (options_.writes_baseline) write_baseline();
  if (options_.baseline_path) apply_baseline();
  return std::move(result_);
}

void Gate::apply_waivers() {
  if (waivers_.empty()) return;
  const std::string today = absl::FormatTime("%Y-%m-%d", absl::Now(), absl::UTCTimeZone());
  for (GateEntry& entry : result_.entries) {
    if (entry.level == GateLevel::kRemark) continue;
    for (const Waiver& waiver : waivers_) {
      const bool expires_later = !entry.waiver || entry.waiver->expires < waiver.expires;
      if (expires_later && is_waiver_applicable(waiver, entry)) entry.waiver = waiver;
    }
    if (entry.waiver && today <= entry.waiver->expires) entry.suppression = SuppressionState::kWaived;
  }
}

// Replaces this command's entries. A waived finding gets no entry, because the entry would outlast the waiver.
void Gate::write_baseline() {
  std::erase_if(baseline_, [&](const BaselineEntry& entry) { return entry.command == result_.command; });
  for (const GateEntry& entry : result_.entries) {
    if (entry.affects_exit_status())
      baseline_.insert({result_.command, entry.get_object().get_key(), std::string(entry.get_rule().id)});
  }
  input::write_file(*options_.baseline_path, encode_baseline(baseline_));
}

void Gate::apply_baseline() {
  Baseline needed;
  for (GateEntry& entry : result_.entries) {
    for (const std::string_view rule : get_covering_rules(entry.get_rule())) {
      const auto known = baseline_.find({result_.command, entry.get_object().get_key(), std::string(rule)});
      if (known == baseline_.end()) continue;
      if (entry.affects_exit_status()) entry.suppression = SuppressionState::kKnown;
      // Count the entry of a finding that has become milder as stale, so that a later regression is not suppressed.
      if (rule == entry.get_rule().id) needed.insert(*known);
    }
  }
  result_.has_baseline = true;
  result_.stale_entry_count =
      static_cast<int>(std::ranges::count(baseline_, result_.command, &BaselineEntry::command) - needed.size());
}

}  // namespace zonal::app
