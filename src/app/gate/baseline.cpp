#include "app/gate/baseline.h"

#include <fmt/core.h>

namespace zonal::app {
namespace {

constexpr std::string_view kBaselineFormat = "zonal-baseline";
constexpr int kBaselineVersion = 1;

std::string get_required_string(Json entry, std::string_view key) {
  if (entry[key].get_view().empty()) entry.throw_error(fmt::format("{} is missing", key));
  return entry[key].get_string();
}

}  // namespace

Baseline decode_baseline(Json document) {
  if (document.is_object() && document["gate"]) document = document["gate"];
  if (!document.is_object() || !document["format"].is_string() || document["format"].get_view() != kBaselineFormat) {
    throw api::InputError("this is not a baseline; make one with --write-baseline");
  }
  const std::int64_t version = document["version"].get_int64();
  if (version < 1) document.throw_error("version is missing");
  if (version > kBaselineVersion)
    document.throw_error(fmt::format("a baseline of version {} needs a later zonal", version));

  Baseline baseline;
  for (const Json entry : document["findings"].get_items()) {
    if (entry["standing"].get_view() == "waived" || entry["level"].get_view() == "remark") continue;
    baseline.insert({get_required_string(entry, "command"), get_required_string(entry, "object"),
                     get_required_string(entry, "rule")});
  }
  return baseline;
}

std::string encode_baseline(const Baseline& baseline) {
  JsonWriter json(2);
  write_baseline_version(json.begin_object());
  json.write_key("findings").begin_array();
  for (const BaselineEntry& entry : baseline) {
    write_baseline_entry(json.begin_object(), entry);
    json.end_object();
  }
  return json.end_array().end_object().take_text();
}

void write_baseline_version(JsonWriter& json) {
  json.write_field("format", kBaselineFormat).write_field("version", kBaselineVersion);
}

void write_baseline_entry(JsonWriter& json, const BaselineEntry& entry) {
  json.write_field("command", entry.command).write_field("object", entry.object).write_field("rule", entry.rule);
}

}  // namespace zonal::app
