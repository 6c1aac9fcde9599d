#include "report/table/terminal.h"

#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/string_format.h"
#include "report/format_helpers.h"

namespace zonal::report {
namespace {

constexpr std::size_t kColumnGap = 2;

struct TextExtent {
  std::size_t byte_count = 0;
  std::size_t width = 0;  // In terminal columns.
};

// Measures the longest prefix of `text` that fits in `max_width` columns. The first character that has a width is
// always included. An invalid byte takes one column.
TextExtent measure_prefix(std::string_view text, std::size_t max_width) {
  TextExtent extent;
  while (!text.empty()) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length = *bytes < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(text), &code_point);
    const std::size_t width = length > 1 ? utf8proc_charwidth(code_point) : 1;
    if (width > 0 && extent.width > 0 && extent.width + width > max_width) break;
    const std::size_t byte_count = length > 1 ? length : 1;
    extent = {.byte_count = extent.byte_count + byte_count, .width = extent.width + width};
    text.remove_prefix(byte_count);
  }
  return extent;
}

std::size_t get_display_width(std::string_view text) { return measure_prefix(text, SIZE_MAX).width; }

// Breaks at spaces. A word longer than `width` breaks after a slash or a hyphen if it has one.
std::vector<std::string_view> split_into_lines(std::string_view text, std::size_t width) {
  std::vector<std::string_view> lines;
  for (std::size_t end = 0; (end = measure_prefix(text, width).byte_count) < text.size();) {
    if (const std::size_t space = text.rfind(' ', end); space != std::string_view::npos && space > 0) {
      end = space;
    } else if (const std::size_t separator = text.find_last_of("/-", end - 1); separator != std::string_view::npos) {
      end = separator + 1;
    }
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
  if (!text.empty() || lines.empty()) lines.push_back(text);
  return lines;
}

}  // namespace

TerminalStyle TerminalStyle::detect_for_stdout() {
  const char* no_color = std::getenv("NO_COLOR");
  return {.colour = isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0')};
}

std::string TerminalStyle::colorize(TextStyle text_style, std::string_view text) const {
  constexpr std::array kCodes{"", "1", "2", "1;31", "33", "32"};
  if (!colour || text_style == TextStyle::kPlain || text.empty()) return std::string(text);
  return std::string("\033[")
      .append(kCodes[static_cast<std::size_t>(text_style)])
      .append("m")
      .append(text)
      .append("\033[0m");
}

std::string wrap_text(std::string_view text, std::string_view prefix) {
  const std::string clean = to_single_line(text);
  const std::size_t indent = std::min(get_display_width(prefix), kTerminalWidth / 2);
  std::string out;
  for (const std::string_view line : split_into_lines(clean, kTerminalWidth - indent)) {
    out.append(out.empty() ? to_single_line(prefix) : std::string(indent, ' ')).append(line).append("\n");
  }
  return out;
}

Table::Table(const std::vector<std::string>& headings) {
  if (headings.empty()) return;
  Row& row = rows_.emplace_back();
  for (const std::string& heading : headings) row.cells.emplace_back(to_single_line(heading), TextStyle::kFaint);
}

void Table::add_row(std::vector<Cell> cells) {
  for (Cell& cell : cells) cell.text = to_single_line(cell.text);
  rows_.push_back({std::move(cells)});
}

void Table::add_note(std::string text) { rows_.back().notes.push_back(std::move(text)); }

std::vector<std::size_t> Table::compute_column_widths(std::size_t max_width) const {
  std::vector<std::size_t> widths;
  for (const Row& row : rows_) {
    widths.resize(std::max(widths.size(), row.cells.size()), 1);
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      widths[i] = std::clamp(get_display_width(row.cells[i].text), widths[i], kTerminalWidth);
    }
  }
  while (!widths.empty() && std::reduce(widths.begin(), widths.end()) + kColumnGap * (widths.size() - 1) > max_width) {
    std::size_t& widest = *std::ranges::max_element(widths);
    if (widest == 1) break;
    --widest;
  }
  return widths;
}

std::string Table::render(const TerminalStyle& style, std::size_t indent) const {
  const std::vector<std::size_t> columns = compute_column_widths(kTerminalWidth - indent);
  std::string out;
  for (const Row& row : rows_) {
    std::vector<std::vector<std::string_view>> cells;
    std::size_t height = 0;
    for (const Cell& cell : row.cells) {
      height = std::max(height, cells.emplace_back(split_into_lines(cell.text, columns[cells.size()])).size());
    }
    for (std::size_t line = 0; line < height; ++line) {
      std::size_t pending_padding = indent;
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::string_view text = line < cells[i].size() ? cells[i][line] : "";
        if (!text.empty())
          out.append(std::exchange(pending_padding, 0), ' ').append(style.colorize(row.cells[i].text_style, text));
        pending_padding += columns[i] - get_display_width(text) + kColumnGap;
      }
      out += '\n';
    }
    const std::size_t first = columns.size() > 1 ? std::min<std::size_t>(columns[0], 10) : 0;
    for (const std::string& note : row.notes) out += wrap_text(note, std::string(indent + first + kColumnGap, ' '));
  }
  return out;
}

}  // namespace zonal::report
