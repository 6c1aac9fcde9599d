// A progress line on stderr. Nothing is printed for work that finishes quickly.
#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

namespace zonal::app {

class ProgressReporter {
 public:
  ProgressReporter();
  ProgressReporter(const ProgressReporter&) = delete;
  ProgressReporter& operator=(const ProgressReporter&) = delete;
  ~ProgressReporter();  // Clears the line.

  // Thread-safe and rate-limited. On a terminal the line is redrawn; otherwise a new line is written every 5 s.
  void show(std::string_view text);

 private:
  std::mutex mutex_;
  bool is_terminal_;
  bool is_line_drawn_ = false;
  std::chrono::steady_clock::time_point next_update_time_;
};

}  // namespace zonal::app
