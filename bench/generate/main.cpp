// Prints a synthetic cluster as a List, for benchmarks. The same flags produce the same bytes.
#include <fmt/core.h>
#include <getopt.h>

#include <charconv>
#include <cstdio>
#include <stdexcept>

#include "generate/cluster_plan.h"

namespace zonal::generate {
namespace {

void print_usage(std::FILE* stream) {
  fmt::print(
      stream,
      "usage: generate [--scenario NAME] [--nodes 5000] [--pods BOUND] [--pending N] [--seed 1] [--lean|--full]\n\n"
      "--full pods are about 6 KB each, with probes, managedFields and statuses; --lean ones have only what\n"
      "scheduling reads. The mix is full by default, and the other scenarios are lean.\n\n"
      "{:<25}{:>7}{:>9}  (default pods for each node)\n",
      "scenario", "bound", "pending");
  for (const Scenario& each : get_scenarios()) {
    fmt::print(stream, "{:<25}{:>7}{:>9}  {}\n", each.name, each.bound_per_node, each.pending_per_node, each.summary);
  }
}

int parse_number(std::string_view text, int min_value) {
  constexpr int kMaxValue = 2'000'000;
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < min_value || value > kMaxValue) {
    throw std::runtime_error(fmt::format("\"{}\" is not a number from {} to {}", text, min_value, kMaxValue));
  }
  return value;
}

// Prints "kind" after "items", as kubectl does.
void print_list(const GeneratorOptions& options) {
  static char buffer[std::size_t{256} << 10];
  std::setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  const char* separator = "{\"apiVersion\":\"v1\",\"items\":[\n";
  generate_cluster(options, [&](std::string_view json) {
    std::fputs(std::exchange(separator, ",\n"), stdout);
    std::fwrite(json.data(), 1, json.size(), stdout);
  });
  std::fputs("\n],\"kind\":\"List\",\"metadata\":{\"resourceVersion\":\"\"}}\n", stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("cannot write the output");
}

int run_generator(int argc, char** argv) {
  static constexpr option kOptions[] = {{"scenario", required_argument, nullptr, 'c'},
                                        {"nodes", required_argument, nullptr, 'n'},
                                        {"pods", required_argument, nullptr, 'b'},
                                        {"pending", required_argument, nullptr, 'p'},
                                        {"seed", required_argument, nullptr, 's'},
                                        {"lean", no_argument, nullptr, 'l'},
                                        {"full", no_argument, nullptr, 'f'},
                                        {"help", no_argument, nullptr, 'h'},
                                        {}};
  GeneratorOptions options;
  for (int flag = 0; (flag = getopt_long(argc, argv, "h", kOptions, nullptr)) != -1;) {
    switch (flag) {
      case 'c': options.scenario = optarg; break;
      case 'n': options.nodes = parse_number(optarg, 3); break;
      case 'b': options.bound = parse_number(optarg, 0); break;
      case 'p': options.pending = parse_number(optarg, 0); break;
      case 's': options.seed = parse_number(optarg, 0); break;
      case 'l': options.detail = DetailLevel::kLean; break;
      case 'f': options.detail = DetailLevel::kFull; break;
      case 'h': print_usage(stdout); return 0;
      default: print_usage(stderr); return 2;
    }
  }
  if (optind < argc) {
    print_usage(stderr);
    return 2;
  }
  print_list(options);
  return 0;
}

}  // namespace
}  // namespace zonal::generate

int main(int argc, char** argv) {
  try {
    return zonal::generate::run_generator(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "generate: {}\n", error.what());
    return 2;
  }
}
