// Synthetic clusters for benchmarks and tests. The same options produce the same bytes on every machine.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace zonal::generate {

// kFull pods are about 6 KB each, with probes, managedFields and statuses. kLean pods have only the fields that
// scheduling reads.
enum class DetailLevel : std::uint8_t { kLean, kFull };

// Unset fields default to the scenario's values.
struct GeneratorOptions {
  std::string scenario = "mix";  // `build/generate --help` lists the scenarios.
  int nodes = 5000;
  std::optional<int> bound;
  std::optional<int> pending;
  std::optional<DetailLevel> detail;
  std::uint64_t seed = 1;
};

// Receives one object's JSON, which is valid only during the call.
using ObjectSink = std::function<void(std::string_view json)>;

// Emits each object after the objects that it references, and pending pods last, oldest first. Throws
// std::runtime_error for an unknown scenario, or if the bound pods do not fit on the nodes.
void generate_cluster(const GeneratorOptions& options, const ObjectSink& sink);

}  // namespace zonal::generate
