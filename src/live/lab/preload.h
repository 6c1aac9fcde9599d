// Populates a control plane for a benchmark, many times faster than through its API server.
#pragma once

#include <string>
#include <vector>

#include "live/lab/control_plane.h"

namespace zonal::live::lab {

// Writes `objects` directly into etcd and restarts the API server, bypassing validation and admission. `objects` must
// be the stored JSON form of built-in kinds. etcd also listens on a loopback port until the control plane is destroyed.
void preload_objects(ControlPlane& plane, const std::vector<std::string>& objects);

}  // namespace zonal::live::lab
