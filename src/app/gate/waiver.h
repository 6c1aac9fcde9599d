// Waivers: findings that a team has accepted, with a reason and an expiry date.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "model/object_ref.h"

namespace zonal::app {

struct Waiver {
  std::string match;               // In the format of simulate::WorkloadRule::match.
  std::vector<std::string> rules;  // If empty, all rules are waived.
  std::string reason;
  std::string expires;  // The last valid day as YYYY-MM-DD, so that string order is date order.

  [[nodiscard]] bool matches_object(const ObjectRef& object) const;
};

// Decodes the `waivers` list of .zonal.yaml. Throws an InputError that names the invalid field.
[[nodiscard]] std::vector<Waiver> decode_waivers(Json list, std::span<const std::string_view> known_rules);

}  // namespace zonal::app
