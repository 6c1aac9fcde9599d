// Reduces outcomes over runs, and groups them over scenarios into findings.
#pragma once

#include <cstdint>
#include <vector>

#include "model/finding.h"

namespace zonal::assess {

// How the outcomes of one kind of subject are compared.
struct OutcomeOrder {
  bool (*is_worse)(const Outcome& left, const Outcome& right);
  bool (*is_same_finding)(const Outcome& left, const Outcome& right);
};

extern const OutcomeOrder kWorkloadOrder;
extern const OutcomeOrder kServiceOrder;
extern const OutcomeOrder kFirstRunOrder;  // No outcome is worse than another.

// Merges the outcomes of run `run` into `worst`; both are sorted by subject. A tie goes to the lowest run index, so the
// result does not depend on the order of the calls.
void merge_run(std::vector<Outcome>& worst, std::vector<Outcome> outcomes, int run, const OutcomeOrder& order);

// Adds `outcome`, merged over `run_count` runs of scenario `scenario`, to the `findings` of its subject `object`.
Finding& add_to_findings(std::vector<Finding>& findings, const ObjectRef& object, const Outcome& outcome,
                         std::uint32_t scenario, int run_count, const OutcomeOrder& order);

// `outcomes` must be sorted by subject.
[[nodiscard]] const Outcome* find_outcome(const std::vector<Outcome>& outcomes, std::uint32_t subject);

}  // namespace zonal::assess
