// A fake kubelet for every Node: it sends heartbeats, marks bound pods Running immediately and completes their
// deletion. No container runs.
#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "kube/client.h"

namespace zonal::live::lab {

// Stops the fake kubelet of the annotated Node. The state is an annotation so that any API client can set it.
inline constexpr std::string_view kFailedAnnotation = "zonal-lab/failed";

void set_nodes_failed(kube::Client& client, std::span<const std::string> nodes, bool failed);

class FakeKubelets {
 public:
  FakeKubelets(const kube::ClientConfig& cluster, std::chrono::milliseconds heartbeat_interval);
  ~FakeKubelets();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace zonal::live::lab
