// Times input reading only: bench_read FILE. With --bare-yaml it only consumes libyaml's events, which is the upper
// bound on YAML reading speed.
#include <fmt/core.h>
#include <sys/resource.h>
#include <yaml.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "input/read.h"

namespace zonal {
namespace {

void parse_yaml_events(const char* path) {
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr) throw std::runtime_error("cannot open the file");
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  yaml_parser_set_input_file(&parser, file);
  for (bool more = true; more;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) throw std::runtime_error(parser.problem);
    more = event.type != YAML_STREAM_END_EVENT;
    yaml_event_delete(&event);
  }
  yaml_parser_delete(&parser);
  std::fclose(file);
}

double to_seconds(timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

}  // namespace
}  // namespace zonal

int main(int argc, char** argv) {
  using namespace zonal;
  const bool bare = argc == 3 && std::string_view(argv[1]) == "--bare-yaml";
  if (argc != 2 && !bare) {
    std::fputs("usage: bench_read [--bare-yaml] FILE\n", stderr);
    return 2;
  }
  const auto start = std::chrono::steady_clock::now();
  api::Pool pool;
  api::Objects objects;
  try {
    if (bare) {
      parse_yaml_events(argv[2]);
    } else {
      input::read_path(argv[1], {}, pool, objects);
      objects.finish();
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench_read: {}\n", error.what());
    return 2;
  }
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} pods, {:.3f} s wall, {:.3f} s user, {:.3f} s system, {} MB\n", objects.all<api::Pod>().size(),
             wall.count(), to_seconds(usage.ru_utime), to_seconds(usage.ru_stime), usage.ru_maxrss / 1024);
  std::fflush(stdout);
  std::_Exit(0);  // Skips destructors, which are not part of reading.
}
