// The module zonal-monitor.so: the HTTP server behind `scheduler --listen`.
#include <httplib.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "live/scheduler/metrics/metrics_server.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class MetricsServer final : public MetricsSink {
 public:
  ~MetricsServer() override {
    // stop() has no effect on a server that has not started listening.
    while (listener_.joinable() && !http_.is_running() && !ended_) std::this_thread::yield();
    http_.stop();
  }

  bool listen(const char* host, int port) {
    http_.new_task_queue = [] { return new httplib::ThreadPool(4); };
    // Disables keep-alive, because an idle connection would occupy a pool thread. The default socket options would let
    // two replicas share a port.
    http_.set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_read_timeout(1).set_payload_max_length(1024);
    http_.set_socket_options([](socket_t socket) {
      const int enabled = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
    });
    for (const char* path : {"/healthz", "/livez"}) {
      http_.Get(path, [this](const auto&, auto& response) {
        write_probe_response(response, Clock::now() - last_heartbeat_.load() < 1min);
      });
    }
    http_.Get("/readyz", [this](const auto&, auto& response) { write_probe_response(response, ready_); });
    http_.Get("/metrics", [this](const auto&, auto& response) {
      response.set_content(prometheus::TextSerializer().Serialize(registry_.Collect()), "text/plain; version=0.0.4");
    });
    if (!http_.bind_to_port(host, port)) return false;
    listener_ = std::jthread([this] {
      http_.listen_after_bind();
      ended_ = true;
    });
    return true;
  }

  void record(const Metric& metric, double value, MetricLabels labels) override {
    const std::scoped_lock lock(mutex_);
    key_.clear();
    for (const auto& [name, text] : labels) key_.append(text).append(1, '\0');
    auto& series = series_[&metric][key_];
    if (!series) series = add_series(metric, {labels.begin(), labels.end()});
    series(value);
  }

  void set_ready(bool ready) override {
    ready_ = ready;
    last_heartbeat_ = Clock::now();
  }

 private:
  using Series = std::function<void(double)>;

  static void write_probe_response(httplib::Response& response, bool is_ok) {
    response.status = is_ok ? 200 : 503;
    response.set_content(is_ok ? "ok" : "not ok", "text/plain");
  }

  Series add_series(const Metric& metric, const prometheus::Labels& labels) {
    const auto register_family = [&](auto builder) -> auto& {
      return builder.Name(metric.name).Help(metric.help).Register(registry_);
    };
    if (metric.type == Metric::Type::kCounter)
      return [&counter = register_family(prometheus::BuildCounter()).Add(labels)](double value) {
        counter.Increment(value);
      };
    if (metric.type == Metric::Type::kGauge)
      return [&gauge = register_family(prometheus::BuildGauge()).Add(labels)](double value) { gauge.Set(value); };
    prometheus::Histogram::BucketBoundaries bounds{metric.first_bucket};
    while (bounds.size() < metric.bucket_count) bounds.push_back(bounds.back() * 2);
    auto& histogram = register_family(prometheus::BuildHistogram()).Add(labels, bounds);
    return [&histogram](double value) { histogram.Observe(value); };
  }

  prometheus::Registry registry_;
  std::mutex mutex_;
  std::string key_;
  std::map<const Metric*, std::map<std::string, Series>> series_;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<Clock::time_point> last_heartbeat_ = Clock::now();
  httplib::Server http_;
  std::jthread listener_;
};

}  // namespace
}  // namespace zonal::live::scheduler

zonal::live::scheduler::MetricsSink* zonal_serve_monitor(const char* host, int port) {
  auto server = std::make_unique<zonal::live::scheduler::MetricsServer>();
  return server->listen(host, port) ? server.release() : nullptr;
}
