// Runs the scheduler, or shadow mode, until a stop is requested.
#pragma once

#include <stop_token>

#include "live/scheduler/scheduler_options.h"

namespace zonal::live::scheduler {

// Returns the number of disagreements found in shadow mode. Throws InputError only for errors that a retry cannot fix.
std::int64_t run_scheduler(const SchedulerOptions& options, const std::stop_token& stop);

}  // namespace zonal::live::scheduler
