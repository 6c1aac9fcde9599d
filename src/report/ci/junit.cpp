// JUnit XML with one test case for each object, so that a case keeps its name and history when its findings change.
#include <fmt/core.h>
#include <pugixml.hpp>

#include <map>

#include "base/string_format.h"
#include "report/ci/gate.h"

namespace zonal::report {
namespace {

// Ordered from worst to best. `unknown` maps to kError, because dashboards show a skipped case as harmless.
enum class TestStatus : std::uint8_t { kFailure, kError, kSkipped, kPassed };

TestStatus get_test_status(const app::GateEntry& entry) {
  if (entry.level == app::GateLevel::kRemark) return TestStatus::kPassed;
  if (!entry.affects_exit_status()) return TestStatus::kSkipped;
  return entry.level == app::GateLevel::kFails ? TestStatus::kFailure : TestStatus::kError;
}

struct JunitTestCase {
  const app::GateEntry* worst = nullptr;
  std::string text;

  [[nodiscard]] TestStatus get_status() const {
    return worst == nullptr ? TestStatus::kPassed : get_test_status(*worst);
  }
};

// XML cannot contain control characters, even as character references, so these two functions replace them.
void set_attribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = escape_for_terminal(value).c_str();
}

pugi::xml_node append_text_element(pugi::xml_node parent, const char* name, std::string_view text) {
  pugi::xml_node element = parent.append_child(name);
  element.text() = escape_for_terminal(text).c_str();
  return element;
}

void write_test_result(pugi::xml_node node, const GateView& view, const JunitTestCase& test_case) {
  const app::GateEntry& worst = *test_case.worst;
  if (const Origin& origin = worst.get_object().origin; !get_source_file(origin).empty()) {
    set_attribute(node, "file", get_source_file(origin));
    node.append_attribute("line") = origin.line;
  }
  if (test_case.get_status() == TestStatus::kSkipped)
    set_attribute(node.append_child("skipped"), "message", format_suppression(worst));
  if (!worst.affects_exit_status()) return void(append_text_element(node, "system-out", test_case.text));
  const pugi::xml_node problem =
      append_text_element(node, test_case.get_status() == TestStatus::kFailure ? "failure" : "error", test_case.text);
  set_attribute(problem, "type", worst.get_rule().id);
  set_attribute(problem, "message", fmt::format("{}: {}", worst.get_rule().id, view.format_evidence(worst).front()));
}

}  // namespace

std::string format_junit(const GateView& view) {
  std::map<std::string, JunitTestCase> cases;
  for (const std::string& object : view.objects) cases[object];
  for (const app::GateEntry& entry : view.gate.entries) {
    JunitTestCase& each = cases[entry.get_object().get_key()];
    if (each.worst == nullptr || get_test_status(entry) < each.get_status()) each.worst = &entry;
    each.text += fmt::format("{}: {}\n{}\n", entry.get_rule().id, entry.get_rule().title, view.format_details(entry));
  }
  // Several CI systems treat a report with no test case as invalid.
  if (cases.empty()) cases[view.gate.command];

  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  std::map<TestStatus, int> counts;
  for (const auto& [object, each] : cases) {
    ++counts[each.get_status()];
    const pugi::xml_node node = suite.append_child("testcase");
    set_attribute(node, "classname", "zonal." + view.gate.command);
    set_attribute(node, "name", object);
    if (each.worst != nullptr) write_test_result(node, view, each);
  }
  std::string summary = view.headline + "\n";
  for (const std::string& assumption : view.assumptions) summary += assumption + "\n";
  append_text_element(suite, "system-out", summary);
  for (pugi::xml_node node : {suite.parent(), suite}) {
    set_attribute(node, "name", "zonal " + view.gate.command);
    node.append_attribute("tests") = cases.size();
    node.append_attribute("failures") = counts[TestStatus::kFailure];
    node.append_attribute("errors") = counts[TestStatus::kError];
  }
  suite.append_attribute("skipped") = counts[TestStatus::kSkipped];

  struct StringWriter : pugi::xml_writer {
    void write(const void* data, std::size_t size) override { text.append(static_cast<const char*>(data), size); }
    std::string text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  } writer;
  document.save(writer, "  ", pugi::format_indent | pugi::format_no_declaration);
  return writer.text;
}

}  // namespace zonal::report
