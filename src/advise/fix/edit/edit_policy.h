// Edits that would pass the drill, but would harm the workload or be reverted.
#pragma once

#include <optional>
#include <string_view>

#include "advise/fix/edit/edit.h"

namespace zonal::advise {

// The name of the platform that reconciles the object, such as "OpenShift".
[[nodiscard]] std::optional<std::string_view> find_managing_platform(const api::Meta& meta);

// Why `edit` must not be offered for this workload, and what would help instead.
[[nodiscard]] std::optional<FailureReason> find_edit_prohibition(const FixTarget& fix_target, const WorkloadEdit& edit);

}  // namespace zonal::advise
