// Applies fixes to the input objects, with the same result as `zonal drill -f INPUT -f FIXED`.
#pragma once

#include <vector>

#include "advise/fix/workload_fix_search.h"
#include "api/pool.h"
#include "base/json.h"

namespace zonal::advise {

class FixOverlay {
 public:
  explicit FixOverlay(const api::Objects& input) : objects_(input) {}

  [[nodiscard]] api::Objects apply_fixes(const std::vector<WorkloadFixSearch*>& searches);

 private:
  const api::Objects& objects_;
  api::Pool pool_;
  JsonParser parser_;
};

}  // namespace zonal::advise
