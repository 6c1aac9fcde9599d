#include "live/scheduler/log.h"

#include <cstdio>

#include "base/abseil.h"
#include "base/json_writer.h"

namespace zonal::live::scheduler {
namespace {

void write_line(std::FILE* stream, std::string_view level, std::string_view message, LogFields fields) {
  JsonWriter out;
  out.begin_object().write_field("time", format_timestamp()).write_field("level", level).write_field("msg", message);
  for (const auto& field : fields) std::visit([&](auto value) { out.write_field(field.first, value); }, field.second);
  const std::string line = out.end_object().take_text() + '\n';
  std::fwrite(line.data(), 1, line.size(), stream);
  std::fflush(stream);
}

}  // namespace

void log_info(std::string_view message, LogFields fields) { write_line(stderr, "info", message, fields); }
void log_warning(std::string_view message, LogFields fields) { write_line(stderr, "warning", message, fields); }
void log_result(std::string_view message, LogFields fields) { write_line(stdout, "info", message, fields); }

std::string format_timestamp(std::chrono::system_clock::time_point time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

}  // namespace zonal::live::scheduler
