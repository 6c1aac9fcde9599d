// Loads manifests or a snapshot into a control plane before its controllers start, so that they adopt each pod on its
// original node.
#pragma once

#include <string>
#include <vector>

#include "kube/client.h"
#include "live/lab/manifests.h"

namespace zonal::live::lab {

// Divides each tolerationSeconds by `speed`. Returns a note for each category of input that the lab cannot reproduce.
// Throws an InputError that names the file and object if the server rejects an object.
std::vector<std::string> load_manifests(kube::Client& client, const Manifests& manifests, int speed);

}  // namespace zonal::live::lab
