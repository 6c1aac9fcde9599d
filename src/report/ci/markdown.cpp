// A pull-request comment, in GitHub's and GitLab's Markdown.
#include <fmt/core.h>

#include <algorithm>

#include "base/string_format.h"
#include "report/ci/gate.h"
#include "report/format_helpers.h"

namespace zonal::report {
namespace {

using app::GateLevel;

// GitHub rejects a comment of over 65,536 characters. The sections share this byte limit, in order.
constexpr std::size_t kMaxSectionBytes = 50'000;
constexpr std::size_t kMaxLineBytes = 1'000;

std::string to_truncated_line(std::string_view text) {
  std::string line = to_single_line(text);
  if (line.size() <= kMaxLineBytes) return line;
  std::size_t end = kMaxLineBytes;
  while ((static_cast<unsigned char>(line[end]) & 0xC0) == 0x80) --end;
  return line.substr(0, end) + "...";
}

// Escapes `text` for use within a line. Code hosts detect mentions, references, URLs and emoji after unescaping, so an
// invisible word joiner is inserted to prevent that.
std::string escape_markdown(std::string_view text) {
  const std::string line = to_truncated_line(text);
  std::string out;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const auto is_one_of = [&](std::string_view bytes) { return bytes.contains(line[i]); };
    if (is_one_of("\\`*_[]<>&|~$#!")) out += '\\';
    out += line[i];
    const bool starts_word = i + 1 < line.size() && line[i + 1] != ' ';
    if ((is_one_of("@#:!") && starts_word) || (is_one_of("wW") && line.compare(i + 1, 2, "w.") == 0)) out += "&#8288;";
  }
  return out;
}

std::string format_code_span(std::string_view text) {
  const std::string line = to_truncated_line(text);
  // Parsers fail on very long backtick delimiters, so a `text` that contains a backtick is escaped instead.
  return !line.contains('`') ? "`" + line + "`" : escape_markdown(text);
}

std::string format_finding_item(const GateView& view, const app::GateEntry& entry) {
  std::string item = fmt::format("- **{}** {}", entry.get_rule().id, format_code_span(entry.get_object().get_key()));
  if (const std::string location = format_source_location(entry.get_object().origin); !location.empty())
    item += " in " + format_code_span(location);
  for (const std::string& line : view.format_evidence(entry)) item += "<br>" + escape_markdown(line);
  if (entry.affects_exit_status()) item += "<br>**Fix:** " + escape_markdown(view.get_advice(entry));
  if (entry.waiver) item += "<br>" + escape_markdown(format_suppression(entry));
  return item + "\n";
}

class MarkdownSections {
 public:
  // A section with a `title` is collapsed.
  void add_section(std::string_view title, const std::vector<std::string>& items) {
    if (items.empty()) return;
    text_ += title.empty() ? "\n" : fmt::format("\n<details><summary>{} ({})</summary>\n\n", title, items.size());
    std::size_t shown = 0;
    while (shown < items.size() && text_.size() + items[shown].size() <= kMaxSectionBytes) text_ += items[shown++];
    if (shown < items.size()) text_ += fmt::format("- {} not shown, for lack of room\n", items.size() - shown);
    if (!title.empty()) text_ += "\n</details>\n";
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace

std::string format_markdown(const GateView& view) {
  std::vector<std::string> unsuppressed;
  std::vector<std::string> accepted;
  std::vector<std::string> remarks;
  for (const app::GateEntry& entry : view.gate.entries) {
    (entry.affects_exit_status()         ? unsuppressed
     : entry.level == GateLevel::kRemark ? remarks
                                         : accepted)
        .push_back(format_finding_item(view, entry));
  }
  std::vector<std::string> assumptions;
  assumptions.reserve(view.assumptions.size());
  for (const std::string& assumption : view.assumptions)
    assumptions.push_back("- " + escape_markdown(assumption) + "\n");

  MarkdownSections sections;
  sections.add_section("", unsuppressed);
  sections.add_section("Assumptions and limits", assumptions);
  sections.add_section("In the baseline or waived", accepted);
  sections.add_section("Also worth knowing", remarks);
  const bool fails = view.gate.count_entries(GateLevel::kFails) > 0;
  const std::string gate = format_gate_summary(view.gate);
  return fmt::format("### zonal {}: {}\n\n{}\n{}{}", view.gate.command,
                     fails                  ? "failed"
                     : unsuppressed.empty() ? "passed"
                                            : "cannot tell",
                     escape_markdown(view.headline), gate.empty() ? "" : "\n" + gate + "\n", sections.text());
}

}  // namespace zonal::report
