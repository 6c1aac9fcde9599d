// Reads every kind that zonal knows from a live cluster, with get and list only.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/kinds.h"
#include "kube/client.h"
#include "kube/config.h"

namespace zonal::kube {

// Appends the cluster's objects and an api::Provenance to `into`. Throws an Error, and adds nothing, unless every
// kind was listed completely, is absent or is forbidden.
void read_cluster(const ConnectOptions& options, api::Pool& pool, api::Objects& into);
void read_cluster(Client& client, api::Pool& pool, api::Objects& into);

// Receives the items of one list. Each collector is called from its own thread.
class ListCollector {
 public:
  virtual ~ListCollector() = default;
  virtual void add(const api::Kind& kind, std::string_view api_version, Json item) = 0;
  virtual void clear() = 0;
};

// The implementation of read_cluster(). `create_collector` is called on the calling thread, in an order that depends
// only on the cluster.
[[nodiscard]] api::Provenance collect_cluster(Client& client, const std::function<ListCollector&()>& create_collector);

// Low enough for a loaded server, and high enough for a high-latency link.
inline const RequestLimits kReadLimits{.max_in_flight = 8};

}  // namespace zonal::kube
