#include "live/scheduler/metrics/metrics_server.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/abseil.h"
#include "base/error.h"

namespace zonal::live::scheduler {

std::unique_ptr<MetricsSink> open_metrics_sink(const std::string& address) {
  if (address.empty()) return std::make_unique<MetricsSink>();
  const std::size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 1 || port > 65535)
    throw api::InputError(fmt::format("--listen: \"{}\" is not HOST:PORT, such as 127.0.0.1:10251", address));
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  void* module = ::dlopen("zonal-monitor.so", RTLD_NOW | RTLD_LOCAL);
  void* symbol = module == nullptr ? nullptr : ::dlsym(module, "zonal_serve_monitor");
  if (symbol == nullptr) throw api::InputError(fmt::format("--listen needs zonal's own module: {}", ::dlerror()));
  std::unique_ptr<MetricsSink> sink(
      reinterpret_cast<decltype(&zonal_serve_monitor)>(symbol)(host.empty() ? "0.0.0.0" : host.c_str(), port));
  if (!sink) throw api::InputError(fmt::format("--listen: {} is in use, or not an address of this machine", address));
  return sink;
}

}  // namespace zonal::live::scheduler
