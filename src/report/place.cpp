#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "report/assumptions.h"
#include "report/messages/messages.h"
#include "report/placement.h"

namespace zonal::report {
namespace {

using advise::PlacementResult;

constexpr std::size_t kMaxPlacementWorkloadsShown = 30;
constexpr std::size_t kMaxZoneColumns = 5;

std::string format_zone_heading(const std::string& zone) { return zone.empty() ? "no zone" : zone; }

std::string format_counts_by_zone(const PlacementResult& placement, const std::vector<int>& counts) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) parts.push_back(fmt::format("{} in {}", counts[i], format_zone_heading(placement.zones[i])));
  }
  return format_list(parts, 8);
}

void write_by_zone(JsonWriter& out, const PlacementResult& placement, const std::vector<int>& counts) {
  out.write_key("byZone").begin_object();
  for (std::size_t i = 0; i < counts.size(); ++i) out.write_field(placement.zones[i], counts[i]);
  out.end_object();
}

std::string format_placement_workloads(const PlacementResult& placement, const TerminalStyle& style,
                                       std::size_t max_rows) {
  const bool has_zone_columns = placement.zones.size() <= kMaxZoneColumns;
  std::vector<std::string> headings{"WORKLOAD", "PLACED", "PENDING"};
  if (has_zone_columns) {
    for (const std::string& zone : placement.zones) headings.push_back(format_zone_heading(zone));
  } else {
    headings.emplace_back("PODS BY ZONE");
  }
  Table table(headings);
  for (const PlacementResult::Workload& each : placement.workloads | std::views::take(max_rows)) {
    std::vector<Table::Cell> cells{
        each.key,
        std::to_string(each.placed),
        {std::to_string(each.pending), each.pending > 0 ? TextStyle::kBad : TextStyle::kPlain}};
    if (has_zone_columns) {
      for (const int pods : each.by_zone) cells.emplace_back(std::to_string(pods));
    } else {
      cells.emplace_back(format_counts_by_zone(placement, each.by_zone));
    }
    table.add_row(std::move(cells));
    if (each.cause) table.add_note(format_reason(*each.cause));
  }
  const std::size_t hidden = placement.workloads.size() - std::min(max_rows, placement.workloads.size());
  return table.render(style) + (hidden > 0 ? fmt::format("And {} more; --all lists them.\n", hidden) : "");
}

}  // namespace

std::string format_place_table(const PlacementResult& placement, const TerminalStyle& style, bool lists_all) {
  std::string text;
  if (const auto& fill = placement.fill) {
    const std::string where = fill->replica_count == 0 ? "" : ": " + format_counts_by_zone(placement, fill->by_zone);
    text += style.colorize(TextStyle::kBold,
                           wrap_text(fmt::format("{} has room for {}{}.", fill->workload,
                                                 format_count(fill->replica_count, "more replica"), where)));
    text += wrap_text(fill->limit.transform(format_reason).value_or("") + ".", "The next does not fit: ") + "\n";
  }
  const bool all_fit = placement.workloads.empty() || !placement.workloads.front().cause;
  const auto placed = static_cast<std::int64_t>(placement.placed.size());
  text += style.colorize(
      all_fit ? TextStyle::kGood : TextStyle::kBad,
      wrap_text(placement.workloads.empty() ? "No pod is waiting to be placed."
                                            : fmt::format("{} placed, {} left Pending.", format_count(placed, "pod"),
                                                          placement.pending.size())));
  if (!placement.workloads.empty())
    text += "\n" + format_placement_workloads(placement, style,
                                              lists_all ? placement.workloads.size() : kMaxPlacementWorkloadsShown);
  if (!placement.removed.empty())
    text += "\n" + wrap_text(fmt::format("Preempted, rolled over or scaled away: {}.", format_list(placement.removed)));
  if (!placement.synthetic_description.empty())
    text += "\n" + format_synthetic_cluster_paragraph(placement.synthetic_description);
  return text;
}

std::string format_place_json(const PlacementResult& placement) {
  JsonWriter out(2);
  out.begin_object().write_key("placed").begin_object();
  for (const auto& [key, node] : placement.placed) out.write_field(key, node);
  out.end_object().write_key("pending").begin_object();
  for (const auto& [key, message] : placement.pending) out.write_field(key, message);
  out.end_object().write_key("removed").write_array(placement.removed).write_key("workloads").begin_object();
  for (const PlacementResult::Workload& each : placement.workloads) {
    out.write_key(each.key)
        .begin_object()
        .write_field("desired", each.desired)
        .write_field("placed", each.placed)
        .write_field("pending", each.pending);
    write_by_zone(out, placement, each.by_zone);
    if (each.cause) out.write_field("cause", format_reason(*each.cause));
    out.end_object();
  }
  out.end_object();
  if (const auto& fill = placement.fill) {
    out.write_key("fill")
        .begin_object()
        .write_field("workload", fill->workload)
        .write_field("fits", fill->replica_count);
    write_by_zone(out, placement, fill->by_zone);
    out.write_field("limit", fill->limit.transform(format_reason).value_or(""))
        .write_field("message", fill->message)
        .end_object();
  }
  if (!placement.synthetic_description.empty()) out.write_field("madeUp", placement.synthetic_description);
  return out.end_object().take_text() + "\n";
}

}  // namespace zonal::report
