#include "report/ci/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/string_format.h"

namespace zonal::report {
namespace {

using app::GateLevel;
using app::SuppressionState;

constexpr int kMaxGateFindingsShown = 20;

}  // namespace

std::string_view get_source_file(const Origin& origin) {
  if (!origin.file || origin.file->starts_with("https://") || origin.file->starts_with("http://")) return {};
  return *origin.file;
}

std::string format_source_location(const Origin& origin) {
  const std::string file = escape_for_terminal(get_source_file(origin));
  return file.empty() || origin.line == 0 ? file : fmt::format("{}:{}", file, origin.line);
}

std::string format_suppression(const app::GateEntry& entry) {
  if (entry.suppression == SuppressionState::kKnown) return "In the baseline";
  if (!entry.waiver) return {};
  return fmt::format("{} {}: {}",
                     entry.suppression == SuppressionState::kWaived ? "Waived until" : "Its waiver ended on",
                     entry.waiver->expires, entry.waiver->reason);
}

std::string format_gate_summary(const app::GateResult& gate) {
  const auto has_waiver = [](const app::GateEntry& each) { return each.waiver.has_value(); };
  if (!gate.has_baseline && std::ranges::none_of(gate.entries, has_waiver)) return {};
  const int failing = gate.count_entries(GateLevel::kFails);
  const int unknown = gate.count_entries(GateLevel::kUnknown);
  std::vector<std::string> parts{failing == 0 ? "no new finding" : format_count(failing, "new finding")};
  for (const auto& [count, label] :
       {std::pair(unknown, "unknown"), std::pair(gate.count_entries(SuppressionState::kKnown), "in the baseline"),
        std::pair(gate.count_entries(SuppressionState::kWaived), "waived")}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, label));
  }
  const std::string_view outcome = failing > 0 ? "fails" : unknown > 0 ? "cannot tell" : "passes";
  std::string text = fmt::format("The gate {}: {}.", outcome, format_list(parts, parts.size()));
  if (gate.stale_entry_count > 0) {
    text += fmt::format(" The baseline has {} that this run does not; --write-baseline brings it up to date.",
                        format_count(gate.stale_entry_count, "finding"));
  }
  return text;
}

std::string format_gate_section(const app::GateResult& gate, const TerminalStyle& style) {
  const std::string sentence = format_gate_summary(gate);
  if (sentence.empty()) return {};
  Table table({});
  int rows = 0;
  for (const SuppressionState suppression : {SuppressionState::kNew, SuppressionState::kWaived}) {
    for (const app::GateEntry& entry : gate.entries) {
      if (entry.suppression != suppression || entry.level == GateLevel::kRemark || ++rows > kMaxGateFindingsShown)
        continue;
      table.add_row(
          {{std::string(get_name(suppression)), entry.affects_exit_status() ? TextStyle::kBad : TextStyle::kFaint},
           std::string(entry.get_rule().id),
           {entry.get_object().get_key(), TextStyle::kBold},
           format_source_location(entry.get_object().origin)});
      if (entry.waiver) table.add_note(format_suppression(entry));
    }
  }
  return "\n" + wrap_text(sentence) + table.render(style, 2) +
         (rows > kMaxGateFindingsShown ? fmt::format("  and {} more\n", rows - kMaxGateFindingsShown) : "");
}

void write_source_location(JsonWriter& json, const Origin& origin) {
  if (get_source_file(origin).empty()) return;
  json.write_field("file", escape_for_terminal(get_source_file(origin)));
  if (origin.line != 0) json.write_field("line", origin.line);
}

void write_gate(JsonWriter& json, const app::GateResult& gate) {
  app::write_baseline_version(json.write_key("gate").begin_object());
  json.write_key("findings").begin_array();
  for (const app::GateEntry& entry : gate.entries) {
    app::write_baseline_entry(json.begin_object(),
                              {gate.command, entry.get_object().get_key(), std::string(entry.get_rule().id)});
    json.write_field("level", get_name(entry.level)).write_field("standing", get_name(entry.suppression));
    write_source_location(json, entry.get_object().origin);
    if (entry.waiver) {
      json.write_key("waiver").begin_object().write_field("reason", entry.waiver->reason);
      json.write_field("expires", entry.waiver->expires).end_object();
    }
    json.end_object();
  }
  json.end_array().end_object();
}

}  // namespace zonal::report
