// Prints durations in assertion failures. GoogleTest's default is chrono's operator<<, which instantiates std::format;
// Clang 22 then leaves two virtual functions of libstdc++ 16 undefined, and the sanitizer builds do not link.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <ostream>

template <typename Rep, typename Period>
class testing::internal::UniversalPrinter<std::chrono::duration<Rep, Period>> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): GoogleTest requires this name.
  static void Print(std::chrono::duration<Rep, Period> duration, std::ostream* output) {
    *output << std::chrono::duration<double>(duration).count() << "s";
  }
};
