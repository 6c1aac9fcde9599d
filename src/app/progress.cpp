#include "app/progress.h"

#include <unistd.h>

#include <cstdio>
#include <string>

#include "base/string_format.h"

namespace zonal::app {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr const char* kClearLine = "\r\033[K";

}  // namespace

ProgressReporter::ProgressReporter()
    : is_terminal_(isatty(STDERR_FILENO) != 0), next_update_time_(SteadyClock::now() + (is_terminal_ ? 500ms : 5s)) {}

ProgressReporter::~ProgressReporter() {
  if (is_line_drawn_) std::fputs(kClearLine, stderr);
}

void ProgressReporter::show(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (SteadyClock::now() < next_update_time_) return;
  next_update_time_ = SteadyClock::now() + (is_terminal_ ? 100ms : 5s);
  is_line_drawn_ = is_terminal_;
  const std::string line = escape_for_terminal(text);
  std::fputs((is_terminal_ ? kClearLine + line.substr(0, 79) : line + "\n").c_str(), stderr);
}

}  // namespace zonal::app
