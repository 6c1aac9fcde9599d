// Detects an API server that is still starting. Until it has started, its discovery document omits groups and its
// authorizer denies requests that it will later allow.
#pragma once

#include <stop_token>

#include "kube/client.h"

namespace zonal::kube {

// Polls /readyz while a start-up check fails. Throws an InputError after 30 seconds. Other failing checks, and a
// /readyz that this user may not read, do not block.
void wait_until_started(Client& client, const std::stop_token& stop = {});

}  // namespace zonal::kube
