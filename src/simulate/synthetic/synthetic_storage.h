// Generates the storage objects of a synthetic cluster.
#pragma once

#include "api/objects.h"

namespace zonal::simulate {

// Adds a default StorageClass, and each class and claim that is referenced but missing, as zonal disks with
// WaitForFirstConsumer binding. Unbinds each claim whose volume is not in `objects`.
void generate_synthetic_storage(api::Objects& objects);

}  // namespace zonal::simulate
