#include "app/gate/waiver.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "simulate/simulation_options.h"

namespace zonal::app {
namespace {

bool is_date(std::string_view text) {
  const auto matches_format = [](char actual, char expected) {
    return expected == '-' ? actual == '-' : actual >= '0' && actual <= '9';
  };
  if (!std::ranges::equal(text, std::string_view("YYYY-MM-DD"), matches_format)) return false;
  const auto parse_number = [&](std::size_t offset) { return std::stoi(std::string(text.substr(offset))); };
  return (std::chrono::year(parse_number(0)) / parse_number(5) / parse_number(8)).ok();
}

Waiver decode_waiver(Json json, std::span<const std::string_view> known_rules) {
  Waiver waiver;
  for (const auto [key, value] : json.get_fields()) {
    if (key == "match") {
      waiver.match = value.get_view();
    } else if (key == "rules") {
      waiver.rules = value.get_strings();
      if (waiver.rules.empty()) value.throw_error("name a rule, or leave this out to waive them all");
      for (const Json rule : value.get_items()) {
        if (std::ranges::count(known_rules, rule.get_view()) > 0) continue;
        rule.throw_error(fmt::format("\"{}\" is neither a verdict nor the id of a check", rule.get_view()));
      }
    } else if (key == "reason") {
      waiver.reason = value.get_view();
    } else if (key == "expires") {
      if (!value.is_string() || !is_date(value.get_view())) value.throw_error("expected a date such as 2027-03-31");
      waiver.expires = value.get_view();
    } else {
      json.throw_error(fmt::format("\"{}\" is not one of match, rules, reason and expires", key));
    }
  }
  if (waiver.match.empty()) json.throw_error("a waiver needs a match, such as Deployment/shop/web");
  if (waiver.reason.find_first_not_of(" \t\n") == std::string::npos) json.throw_error("a waiver needs a reason");
  if (waiver.expires.empty()) json.throw_error("a waiver needs an expiry date, such as expires: 2027-03-31");
  return waiver;
}

}  // namespace

bool Waiver::matches_object(const ObjectRef& object) const {
  using simulate::matches_workload_pattern;
  // A pattern's * does not match a slash, which the name of a label contains.
  const std::size_t slash = object.name.rfind('/');
  const std::string name = object.name.substr(slash + 1);
  if (match == object.get_key()) return true;
  if (!object.ns.empty()) return matches_workload_pattern(match, object.kind, object.ns, name);
  // A label's prefix takes the position of the namespace. Otherwise the kind does, so that "Node/*" matches.
  return slash == std::string::npos ? matches_workload_pattern(match, "", object.kind, name)
                                    : matches_workload_pattern(match, object.kind, object.name.substr(0, slash), name);
}

std::vector<Waiver> decode_waivers(Json list, std::span<const std::string_view> known_rules) {
  return list.decode_list([&](Json each) { return decode_waiver(each, known_rules); });
}

}  // namespace zonal::app
