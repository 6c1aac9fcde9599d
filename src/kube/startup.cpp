#include "kube/startup.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "base/error.h"

namespace zonal::kube {
namespace {

constexpr std::chrono::seconds kStartupTimeout{30};
constexpr std::chrono::milliseconds kStartupPollInterval{100};

bool is_starting(const Response& readiness) {
  constexpr std::array kStartupChecks{"[-]poststarthook/", "[-]informer-sync", "[-]autoregister-completion"};
  return std::ranges::any_of(kStartupChecks, [&](const char* check) { return readiness.body.contains(check); });
}

}  // namespace

void wait_until_started(Client& client, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + kStartupTimeout;
  for (;; std::this_thread::sleep_for(kStartupPollInterval)) {
    const Response readiness = client.send_and_wait({.path = "/readyz", .stop = stop});
    if (readiness.status == 0) throw ApiError("read the cluster", readiness);
    if (!is_starting(readiness)) return;
    if (std::chrono::steady_clock::now() > deadline) {
      throw ConnectionError(fmt::format("{}: the API server is still starting after {} seconds; try again later",
                                        client.get_config().server.url, kStartupTimeout.count()));
    }
  }
}

}  // namespace zonal::kube
