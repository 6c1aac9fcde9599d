#include <fmt/core.h>

#include <algorithm>

#include "base/string_format.h"
#include "report/messages/messages.h"
#include "report/traffic.h"

namespace zonal::report {
namespace {

using traffic::ServiceAnalysis;
using traffic::TrafficFlow;

std::string format_percent(double share) {
  return share > 0 && share < 0.005          ? "<1%"
         : share < 1 - 1e-9 && share > 0.995 ? ">99%"
                                             : fmt::format("{:.0f}%", 100 * share);
}

std::string format_zone_name(std::string_view zone) { return std::string(zone.empty() ? "(no zone)" : zone); }

std::vector<std::string> collect_service_notes(const app::TrafficResponse& report,
                                               const app::TrafficResponse::Service& service, bool in_detail) {
  const ServiceAnalysis& analysis = service.analysis;
  const TrafficFlow& flow = analysis.flow;
  std::vector<std::string> notes;
  if (analysis.backends.count_ready() > 0) {
    if (flow.unrouted > 0) notes.push_back(fmt::format("{} of requests have no route.", format_percent(flow.unrouted)));
    if (flow.failed > 0)
      notes.push_back(fmt::format("{} of requests go to endpoints that are not ready.", format_percent(flow.failed)));
    if (analysis.hints_disabled)
      notes.push_back(fmt::format("Auto gives no hints: {}.", analysis.hints_disabled_explanation));
  }
  if (!analysis.gaps.replicas.empty() && (in_detail || analysis.gaps.autoscaler != nullptr))
    notes.push_back(describe_hint_gaps(analysis.gaps) + ".");
  if (analysis.external_max_load_ratio && *analysis.external_max_load_ratio > 1.005) {
    notes.push_back(
        fmt::format("From outside, externalTrafficPolicy Local gives each node the same share, so the hottest endpoint "
                    "gets {:.2f} times the mean.",
                    *analysis.external_max_load_ratio));
  }
  if (flow.bytes_per_second > 0) {
    notes.push_back(fmt::format("{:.3g} MB/s cross zones, which costs {:.2f} a month.",
                                flow.cross_zone_bytes_per_second / 1e6, report.compute_monthly_cost(flow)));
  }
  notes.insert(notes.end(), analysis.notes.begin(), analysis.notes.end());
  if (service.fix && service.fix->best) {
    const advise::RoutingCandidate& best = *service.fix->best;
    notes.push_back(fmt::format("Better: {}. {} cross zones, and the hottest endpoint gets {:.2f} times the mean{}.",
                                best.summary, format_percent(best.cross_zone), best.peak_load,
                                best.caveat.empty() ? "" : "; " + format_reasons(best.caveat)));
  } else if (service.fix && !service.fix->current.is_acceptable && analysis.backends.count_ready() > 0) {
    notes.push_back(fmt::format("No fix: {}.", format_reasons(service.fix->obstacle)));
  }
  return notes;
}

std::string format_zone_matrix(const TrafficFlow& flow, const TerminalStyle& style) {
  std::vector<std::string> headings{"FROM \\ TO"};
  for (const std::string_view zone : flow.zones) headings.push_back(format_zone_name(zone));
  headings.emplace_back("OF ALL REQUESTS");
  Table table(headings);
  for (std::size_t from = 0; from < flow.zones.size(); ++from) {
    double sent = 0;
    for (std::size_t to = 0; to < flow.zones.size(); ++to) sent += flow.get_zone_share(from, to);
    if (sent == 0) continue;
    std::vector<Table::Cell> cells{format_zone_name(flow.zones[from])};
    for (std::size_t to = 0; to < flow.zones.size(); ++to) {
      const double share = flow.get_zone_share(from, to) / sent;
      cells.emplace_back(share == 0 ? "-" : format_percent(share), share == 0   ? TextStyle::kFaint
                                                                   : from == to ? TextStyle::kGood
                                                                                : TextStyle::kPlain);
    }
    cells.emplace_back(format_percent(sent));
    table.add_row(std::move(cells));
  }
  return table.render(style, 2);
}

std::string format_endpoint_table(const traffic::RoutingContext& context, const ServiceAnalysis& analysis,
                                  const TerminalStyle& style) {
  constexpr std::size_t kMaxEndpointsShown = 20;
  const auto& endpoints = analysis.backends.endpoints;
  std::vector<std::size_t> order(endpoints.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return std::round(analysis.flow.loads[i] * 1e9); });
  Table table({"ENDPOINT", "ZONE", "SHARE", ""});
  for (std::size_t rank = 0; rank < std::min(kMaxEndpointsShown, order.size()); ++rank) {
    const traffic::Endpoint& each = endpoints[order[rank]];
    std::string state = each.ready ? "" : each.terminating.value_or(false) ? "terminating" : "not ready";
    if (each.ready && !each.for_zones.empty() && each.for_zones.front() != each.node_locality->labelled_zone) {
      state = fmt::format("hinted for {}", each.for_zones.front());
    }
    table.add_row({valid(each.pod) ? context.cluster().name(each.pod) : traffic::format_endpoint_name(context, each),
                   format_zone_name(each.node_locality->zone),
                   fmt::format("{:.1f}%", 100 * analysis.flow.loads[order[rank]]), state});
  }
  return table.render(style, 2) +
         (order.size() > kMaxEndpointsShown ? fmt::format("  and {} more\n", order.size() - kMaxEndpointsShown) : "");
}

std::string format_locality_table(const ServiceAnalysis& analysis, const TerminalStyle& style) {
  Table table({"LOCALITY", "PRIORITY", "WEIGHT", "HEALTHY", "SHARE"});
  auto groups = analysis.sidecar->assignment.groups;
  std::ranges::stable_sort(groups, {}, &traffic::istio::LocalityLbEndpoints::priority);
  for (const traffic::istio::LocalityLbEndpoints& group : groups) {
    if (group.hosts.empty()) continue;
    double share = 0;
    for (const auto& host : group.hosts) share += host.share;
    table.add_row({format_zone_name(group.locality->format_path()), std::to_string(group.priority),
                   std::to_string(group.weight),
                   fmt::format("{} of {}", std::ranges::count_if(group.hosts, &traffic::istio::UpstreamHost::healthy),
                               group.hosts.size()),
                   format_percent(share)});
  }
  return table.render(style, 2);
}

std::string format_traffic_headline(const app::TrafficResponse& report) {
  if (report.services.empty()) return "The input has no Services.";
  const auto findings = std::ranges::count_if(report.services, &app::TrafficResponse::Service::is_finding);
  const ServiceAnalysis& busiest = std::ranges::max_element(report.services, {}, [](const auto& each) {
                                     return each.analysis.flow.max_load_ratio;
                                   })->analysis;
  const std::string& key = busiest.backends.target->key;
  std::string text = report.services.size() == 1
                         ? key + (findings == 0 ? " has no routing fault." : " needs attention.")
                     : findings == 0 ? fmt::format("None of {} Services has a routing fault.", report.services.size())
                                     : fmt::format("{} of {} Services {} attention.", findings, report.services.size(),
                                                   findings == 1 ? "needs" : "need");
  if (busiest.flow.max_load_ratio < 1.005) return text;
  return fmt::format("{} The hottest endpoint{} gets {:.2f} times the mean.", text,
                     report.services.size() == 1 ? "" : ", of " + key + ",", busiest.flow.max_load_ratio);
}

}  // namespace

std::string format_traffic_table(const app::TrafficResponse& report, bool in_detail, const TerminalStyle& style) {
  std::vector<const app::TrafficResponse::Service*> order;
  order.reserve(report.services.size());
  for (const auto& each : report.services) order.push_back(&each);
  std::ranges::stable_sort(order, std::greater(), [](const app::TrafficResponse::Service* each) {
    return std::pair(each->is_finding, std::round(100 * each->analysis.flow.max_load_ratio));
  });
  Table table({"SERVICE", "READY", "CROSS-ZONE", "HOTTEST", "DECIDED BY"});
  for (const app::TrafficResponse::Service* each : order) {
    const ServiceAnalysis& analysis = each->analysis;
    const bool routed = analysis.flow.max_load_endpoint >= 0;
    table.add_row(
        {{analysis.backends.target->key, each->is_finding ? TextStyle::kBad : TextStyle::kPlain},
         std::to_string(analysis.backends.count_ready()),
         routed ? format_percent(analysis.flow.cross_zone) : "-",
         {routed ? fmt::format("{:.2f}x", analysis.flow.max_load_ratio) : "-",
          analysis.flow.max_load_ratio > advise::kDefaultMaxLoad ? TextStyle::kWarning : TextStyle::kPlain},
         analysis.backends.count_ready() == 0 && !routed ? "no ready endpoints" : format_list(analysis.flow.rules)});
    for (std::string& note : collect_service_notes(report, *each, in_detail)) table.add_note(std::move(note));
  }
  std::string text = wrap_text(format_traffic_headline(report));
  text.pop_back();
  text = style.colorize(TextStyle::kBold, text) + "\n";
  if (!order.empty()) text += "\n" + table.render(style);
  for (const app::TrafficResponse::Service* each : order) {
    const ServiceAnalysis& analysis = each->analysis;
    if (!in_detail || analysis.backends.endpoints.empty()) continue;
    if (order.size() > 1) text += "\n" + style.colorize(TextStyle::kBold, analysis.backends.target->key) + "\n";
    if (analysis.flow.max_load_endpoint >= 0) text += "\n" + format_zone_matrix(analysis.flow, style);
    if (analysis.sidecar) text += "\n" + format_locality_table(analysis, style);
    text += "\n" + format_endpoint_table(*report.context, analysis, style);
  }
  text += "\nAssumptions\n";
  for (const std::string& each : format_each_reason(report.assumptions)) text += wrap_text(each, "  - ");
  return text;
}

}  // namespace zonal::report
