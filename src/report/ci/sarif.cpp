// Formats a GateReport as SARIF 2.1.0.
#include <fmt/core.h>

#include <cctype>
#include <filesystem>
#include <map>

#include "base/string_format.h"
#include "report/ci/gate.h"

namespace zonal::report {
namespace {

using app::SuppressionState;

// Escapes brackets and braces, which denote links and placeholders in a SARIF message.
void write_sarif_message(JsonWriter& json, std::string_view key, std::string_view text) {
  std::string escaped_text;
  for (const char byte : escape_for_terminal(text)) {
    if (byte == '[' || byte == ']' || byte == '\\') escaped_text += '\\';
    if (byte == '{' || byte == '}') escaped_text += byte;
    escaped_text += byte;
  }
  json.write_key(key).begin_object().write_field("text", escaped_text).end_object();
}

std::string make_artifact_uri(std::string_view file, std::string_view root) {
  // Code hosts reject a result that has no file.
  if (file.empty()) return "cluster";
  if (!root.empty() && file.starts_with(root) && file.substr(root.size()).starts_with('/'))
    file.remove_prefix(root.size() + 1);
  while (file.starts_with("./")) file.remove_prefix(2);
  std::string uri = file.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : file) {
    const bool is_unreserved = std::isalnum(byte) != 0 || std::string_view("/-._~").contains(byte);
    uri += is_unreserved ? std::string(1, byte) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

std::string_view get_sarif_level(const app::GateEntry& entry) {
  if (entry.level == app::GateLevel::kRemark || entry.suppression == SuppressionState::kWaived) return "note";
  return entry.level == app::GateLevel::kFails ? "error" : "warning";
}

void write_sarif_result(JsonWriter& json, const GateView& view, const app::GateEntry& entry, std::string_view root) {
  json.begin_object().write_field("ruleId", entry.get_rule().id).write_field("level", get_sarif_level(entry));
  write_sarif_message(json, "message", fmt::format("{}: {}", entry.get_object().get_key(), view.format_details(entry)));
  json.write_key("locations").begin_array().begin_object().write_key("physicalLocation").begin_object();
  json.write_key("artifactLocation")
      .begin_object()
      .write_field("uri", make_artifact_uri(get_source_file(entry.get_object().origin), root))
      .end_object();
  json.write_key("region")
      .begin_object()
      .write_field("startLine", std::max(entry.get_object().origin.line, 1U))
      .end_object()
      .end_object();
  json.write_key("logicalLocations")
      .begin_array()
      .begin_object()
      .write_field("fullyQualifiedName", entry.get_object().get_key());
  json.write_field("kind", "resource").end_object().end_array().end_object().end_array();
  json.write_key("partialFingerprints")
      .begin_object()
      .write_field("object/v1", entry.get_object().get_key())
      .end_object();
  if (view.gate.has_baseline) json.write_field("baselineState", entry.affects_exit_status() ? "new" : "unchanged");
  json.write_key("suppressions").begin_array();
  if (entry.suppression == SuppressionState::kWaived) {
    json.begin_object().write_field("kind", "external").write_field("status", "accepted");
    json.write_field("justification", escape_for_terminal(format_suppression(entry))).end_object();
  }
  json.end_array().end_object();
}

}  // namespace

std::string format_sarif(const GateView& view) {
  std::error_code error;
  const std::string root = std::filesystem::current_path(error);
  std::map<std::string_view, Rule> rules;
  for (const app::GateEntry& entry : view.gate.entries) rules.emplace(entry.get_rule().id, entry.get_rule());

  JsonWriter json(6);
  json.begin_object()
      .write_field("$schema",
                   "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json")
      .write_field("version", "2.1.0");
  json.write_key("runs")
      .begin_array()
      .begin_object()
      .write_key("tool")
      .begin_object()
      .write_key("driver")
      .begin_object();
  json.write_field("name", "zonal").write_field("version", ZONAL_VERSION).write_key("rules").begin_array();
  for (const auto& [id, rule] : rules) {
    json.begin_object().write_field("id", id);
    write_sarif_message(json, "shortDescription", rule.title);
    write_sarif_message(json, "fullDescription", rule.title);
    write_sarif_message(json, "help", rule.remedy);
    json.end_object();
  }
  json.end_array().end_object().end_object();
  // A distinct id prevents one command's upload from closing the other command's alerts.
  json.write_key("automationDetails")
      .begin_object()
      .write_field("id", fmt::format("zonal/{}/", view.gate.command))
      .end_object();
  json.write_key("results").begin_array();
  for (const app::GateEntry& entry : view.gate.entries) write_sarif_result(json, view, entry, root);
  json.end_array().write_key("properties").begin_object().write_field("headline", view.headline);
  return json.write_key("caveats")
      .write_array(view.assumptions)
      .end_object()
      .end_object()
      .end_array()
      .end_object()
      .take_text();
}

}  // namespace zonal::report
