// A fake provisioner for every storage driver. A disk is in one zone; a volume that many nodes can mount has no zone.
#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "kube/client.h"
#include "kube/informer.h"

namespace zonal::live::lab {

class FakeProvisioner {
 public:
  explicit FakeProvisioner(kube::Client& client);

 private:
  void provision_pending_claims();

  kube::Client& client_;
  std::mutex mutex_;
  kube::ObjectMap<std::string> pending_claims_;  // Each claim's JSON while it awaits provisioning, otherwise "".
  std::size_t round_robin_index_ = 0;
  kube::Informer informer_;
  std::jthread worker_;
};

}  // namespace zonal::live::lab
