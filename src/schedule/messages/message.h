// The text of a pod's PodScheduled=False condition.
#pragma once

#include <string>

#include "schedule/preemption/preemptible_capacity.h"

namespace zonal::schedule {

[[nodiscard]] std::string format_unschedulable_message(CycleState& cycle, PreemptibleCapacity& preemptible);

}  // namespace zonal::schedule
