// Health, readiness and metrics. The HTTP server is the module in server/, which includes only this header.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace zonal::live::scheduler {

struct Metric {
  enum class Type : std::uint8_t { kCounter, kGauge, kHistogram };
  Type type;
  const char* name;
  const char* help;
  double first_bucket = 0;  // Each later bucket bound is twice the previous one.
  int bucket_count = 0;
};

using MetricLabels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// The base class discards all values. Thread-safe.
class MetricsSink {
 public:
  virtual ~MetricsSink() = default;
  // Adds `value` to a counter, sets a gauge, or records a histogram sample. `metric` is identified by its address.
  virtual void record(const Metric& /*metric*/, double /*value*/, MetricLabels /*labels*/ = {}) {}
  // Also serves as a liveness heartbeat: the health check fails after a minute without a call.
  virtual void set_ready(bool /*ready*/) {}
};

// Serves /healthz, /livez, /readyz and /metrics on `address` (HOST:PORT), unless it is empty. Throws InputError on
// failure.
[[nodiscard]] std::unique_ptr<MetricsSink> open_metrics_sink(const std::string& address);

}  // namespace zonal::live::scheduler

// The module's only export. Returns null if it cannot listen on `host` and `port`.
extern "C" zonal::live::scheduler::MetricsSink* zonal_serve_monitor(const char* host, int port);
