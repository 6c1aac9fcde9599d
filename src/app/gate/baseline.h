// The findings that a team has already accepted. Users commit these files, so every release must read all earlier
// versions: docs/ci.md specifies the format, and tests/data contains a file of each version.
#pragma once

#include <compare>
#include <set>
#include <string>

#include "base/json.h"
#include "base/json_writer.h"

namespace zonal::app {

// Omits the file, line, zone and counts, because they can change while the finding stays the same.
struct BaselineEntry {
  std::string command;
  std::string object;
  std::string rule;
  auto operator<=>(const BaselineEntry&) const = default;
};

using Baseline = std::set<BaselineEntry>;

// `document` is a baseline, or a JSON report whose `gate` field is a baseline. Throws an InputError if it is invalid.
[[nodiscard]] Baseline decode_baseline(Json document);
[[nodiscard]] std::string encode_baseline(const Baseline& baseline);

// These write members into a JSON object that is already open.
void write_baseline_version(JsonWriter& json);
void write_baseline_entry(JsonWriter& json, const BaselineEntry& entry);

}  // namespace zonal::app
