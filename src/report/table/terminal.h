// Terminal output: aligned tables and wrapped paragraphs, 100 columns wide. Control characters in the text are
// replaced.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace zonal::report {

inline constexpr std::size_t kTerminalWidth = 100;

enum class TextStyle : std::uint8_t { kPlain, kBold, kFaint, kBad, kWarning, kGood };

struct TerminalStyle {
  bool colour = false;

  // Enables colour if stdout is a terminal and NO_COLOR is not set.
  [[nodiscard]] static TerminalStyle detect_for_stdout();
  [[nodiscard]] std::string colorize(TextStyle text_style, std::string_view text) const;
};

// Returns newline-terminated lines. The first begins with `prefix`, and the others are indented by its width.
[[nodiscard]] std::string wrap_text(std::string_view text, std::string_view prefix = {});

class Table {
 public:
  struct Cell {
    Cell(std::string content, TextStyle cell_style = TextStyle::kPlain)
        : text(std::move(content)), text_style(cell_style) {}
    Cell(const char* content) : text(content) {}
    std::string text;
    TextStyle text_style = TextStyle::kPlain;
  };

  explicit Table(const std::vector<std::string>& headings);  // An empty `headings` omits the heading row.

  void add_row(std::vector<Cell> cells);
  void add_note(std::string text);  // Adds a paragraph under the last row, indented to the second column.

  // A cell that would make the table too wide is wrapped over several lines.
  [[nodiscard]] std::string render(const TerminalStyle& style, std::size_t indent = 0) const;

 private:
  struct Row {
    std::vector<Cell> cells;
    std::vector<std::string> notes;
  };
  [[nodiscard]] std::vector<std::size_t> compute_column_widths(std::size_t max_width) const;

  std::vector<Row> rows_;
};

}  // namespace zonal::report
