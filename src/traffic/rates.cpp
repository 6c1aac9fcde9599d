// Parses the user's description of clients: a label selector or a traffic rates file.
#include <fmt/core.h>

#include <algorithm>

#include "traffic/clients.h"

namespace zonal::traffic {
namespace {

using api::Operator;

std::string_view trim_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// Ignores commas inside parentheses.
std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char each : text) {
    depth += each == '(' ? 1 : each == ')' ? -1 : 0;
    each == ',' && depth == 0 ? void(parts.emplace_back()) : parts.back().push_back(each);
  }
  for (std::string& part : parts) part = std::string(trim_spaces(part));
  return parts;
}

std::optional<api::Requirement> parse_requirement(std::string_view text) {
  if (text.starts_with('!')) return {{std::string(trim_spaces(text.substr(1))), Operator::kDoesNotExist}};
  const std::string key(text.substr(0, text.find_first_of("=! ")));
  const std::string_view rest = trim_spaces(text.substr(key.size()));
  if (rest.empty()) return {{key, Operator::kExists}};
  for (const std::string_view operator_token : {"!=", "==", "=", "notin", "in"}) {
    if (!rest.starts_with(operator_token)) continue;
    const Operator op = operator_token == "!=" || operator_token == "notin" ? Operator::kNotIn : Operator::kIn;
    const std::string_view value = trim_spaces(rest.substr(operator_token.size()));
    if (operator_token.ends_with('=')) return {{key, op, {std::string(value)}}};
    if (value.starts_with('(') && value.ends_with(')'))
      return {{key, op, split_at_commas(value.substr(1, value.size() - 2))}};
  }
  return std::nullopt;
}

double decode_rate(Json value) {
  if (value.get_double() < 0) value.throw_error("must not be negative");
  return value.get_double();
}

TrafficRate decode_entry(Json entry) {
  TrafficRate rate;
  for (const auto [key, value] : entry.get_fields()) {
    if (key == "service") {
      rate.service = value.get_view();
    } else if (key == "namespace") {
      rate.ns = value.get_view();
    } else if (key == "selector") {
      rate.selector = parse_selector(value.get_view());
    } else if (key == "zone") {
      rate.zone = value.get_view();
    } else if (key == "requestsPerSecond") {
      rate.requests_per_second = decode_rate(value);
    } else if (key == "bytesPerSecond") {
      rate.bytes_per_second = decode_rate(value);
    } else {
      value.throw_error(
          "unknown key; the keys are service, namespace, selector, zone, requestsPerSecond and bytesPerSecond");
    }
  }
  if (rate.service.empty()) entry.throw_error("needs a service, as NAMESPACE/NAME");
  if (!rate.requests_per_second && !rate.bytes_per_second)
    entry.throw_error("needs requestsPerSecond or bytesPerSecond");
  return rate;
}

}  // namespace

api::Selector parse_selector(std::string_view text) {
  api::Selector selector;
  if (trim_spaces(text).empty()) return selector;
  for (const std::string& part : split_at_commas(text)) {
    const std::optional<api::Requirement> parsed = parse_requirement(part);
    if (!parsed || !api::is_label_key(parsed->key) || !std::ranges::all_of(parsed->values, api::is_label_value)) {
      throw api::InputError(fmt::format("\"{}\" is not a label selector, such as app=web or tier in (a,b)", text));
    }
    selector.requirements.push_back(*parsed);
  }
  return selector;
}

std::vector<TrafficRate> decode_rates(Json document) {
  if (!document.is_object() || !document["rates"].is_array())
    throw api::InputError("expected a list under the key \"rates\"");
  return document["rates"].decode_list(decode_entry);
}

std::map<const ServiceTarget*, Clients> make_clients_from_rates(RoutingContext& context,
                                                                std::span<const TrafficRate> rates) {
  const Clients assumed = Clients::make_assumed(context);
  std::map<const ServiceTarget*, Clients> clients;
  std::map<const ServiceTarget*, bool> uses_request_rates;
  for (const TrafficRate& rate : rates) {
    const auto fail = [&](std::string_view problem) {
      throw api::InputError(fmt::format("rates[{}]: {}", &rate - rates.data(), problem));
    };
    const ServiceTarget* target = context.registry().find(rate.service);
    if (target == nullptr) fail(fmt::format("the input has no Service {}", rate.service));
    const bool counts_requests = rate.requests_per_second.has_value();
    if (uses_request_rates.try_emplace(target, counts_requests).first->second != counts_requests) {
      fail(fmt::format("either all entries for {} give requestsPerSecond, or none", rate.service));
    }
    const bool names_pods = rate.selector || !rate.ns.empty();
    const Clients callers =
        names_pods ? Clients::from_pods(context, find_running_pods(context.cluster(), rate.ns,
                                                                   rate.selector.value_or(api::Selector())))
                   : assumed;
    const double bytes = rate.bytes_per_second.value_or(0);
    if (!clients[target].add_clients(callers, rate.zone, rate.requests_per_second.value_or(bytes), bytes)) {
      fail(names_pods ? "matches no running pod" : fmt::format("no Ready node is in zone {}", rate.zone));
    }
  }
  return clients;
}

}  // namespace zonal::traffic
