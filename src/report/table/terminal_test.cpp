#include "report/table/terminal.h"

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace zonal::report {
namespace {

std::string repeat_text(std::string_view text, std::size_t count) {
  std::string repeated;
  for (std::size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(Table, AlignsWideAndCombiningCharacters) {
  Table table({});
  for (const char* name : {"abcde", "東京", "e\u0301e\u0301"}) table.add_row({name, "x"});
  EXPECT_EQ(table.render({}), "abcde  x\n東京   x\ne\u0301e\u0301     x\n");
}

TEST(WrapText, BreaksBeforeWideCharacterThatDoesNotFit) {
  EXPECT_EQ(wrap_text("a" + repeat_text("東", 50)), "a" + repeat_text("東", 49) + "\n東\n");
}

TEST(WrapText, KeepsCombiningCharacterWithItsBase) {
  const std::string full_line = repeat_text("e\u0301", kTerminalWidth);
  EXPECT_EQ(wrap_text(full_line), full_line + "\n");
  EXPECT_EQ(wrap_text(full_line + "x"), full_line + "\nx\n");
}

TEST(WrapText, IndentsByDisplayWidthOfPrefix) {
  const std::string word(kTerminalWidth - 3, 'a');
  EXPECT_EQ(wrap_text(word + " b", "東 "), "東 " + word + "\n   b\n");
}

}  // namespace
}  // namespace zonal::report
