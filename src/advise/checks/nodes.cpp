// Finds zone and region labels that are missing or inconsistent.
#include <fmt/core.h>

#include <algorithm>

#include "advise/checks/check_internal.h"
#include "model/reasons/check.h"
#include "simulate/failure_target.h"

namespace zonal::advise {
namespace {

using simulate::SimulatedCluster;
using NodeList = std::vector<const api::Node*>;

template <typename Predicate>
NodeList find_nodes_if(const SimulatedCluster& simulated, const Predicate& predicate) {
  NodeList found;
  for (const auto& node : simulated.get_objects().all<api::Node>()) {
    if (predicate(*node)) found.push_back(node.get());
  }
  std::ranges::sort(found, {}, [](const api::Node* node) -> const std::string& { return node->meta.name; });
  return found;
}

std::vector<std::string> get_node_names(const NodeList& nodes) {
  std::vector<std::string> names;
  for (const api::Node* node : nodes) names.push_back(node->meta.name);
  return names;
}

ObjectRef make_label_subject(std::string_view key, const NodeList& nodes) {
  return {"", "Label", "", std::string(key), nodes.front()->meta.origin};
}

void check_missing_zones(const SimulatedCluster& simulated, FindingCollector& findings) {
  const cluster::Cluster& cluster = simulated.cluster();
  const auto report_nodes = [&](CheckReason code, bool has_beta_label, const auto& predicate) {
    const NodeList nodes = find_nodes_if(simulated, predicate);
    if (nodes.empty()) return;
    std::int64_t pods = 0;
    for (const api::Node* node : nodes)
      pods += std::ssize(cluster.get_bound_pods(cluster.nodes().find(node->meta.name)));
    findings.add("zone-label-missing", Severity::kWarning, make_label_subject(api::kZoneLabel, nodes),
                 {code, get_node_names(nodes), pods, has_beta_label});
  };
  const auto has_zone = [](const api::Node& node) { return !node.meta.labels->get(api::kZoneLabel).empty(); };
  for (const bool has_beta_label : {false, true}) {
    report_nodes(CheckReason::kZoneLabelMissing, has_beta_label,
                 [&](const api::Node& node) { return !has_zone(node) && node.get_zone().empty() != has_beta_label; });
  }
  report_nodes(CheckReason::kZoneIsFaultDomain, false,
               [&](const api::Node& node) { return has_zone(node) && simulate::is_zoneless(node); });
}

// Returns the findings that depend on pod and node placement, formatted as "RULE for OBJECT".
std::vector<std::string> collect_placement_findings(SimulatedCluster& simulated) {
  FindingCollector findings("");
  check_placement_rules(simulated, findings);
  check_running_pods(simulated, findings);
  std::vector<std::string> found;
  for (const Finding& each : findings.get_sorted_findings()) {
    if (each.severity != Severity::kNote)
      found.push_back(fmt::format("{} for {}", each.rule->id, each.object.get_key()));
  }
  std::ranges::sort(found);
  return found;
}

// The cloud node controller treats the beta label as authoritative, and copies it to the stable label.
FailureReason evaluate_relabel_effect(SimulatedCluster& simulated, const NodeList& nodes, std::string_view beta,
                                      std::string_view stable) {
  const std::vector<std::string> before = collect_placement_findings(simulated);
  const ScopedRollback rollback(simulated);
  cluster::Cluster& cluster = simulated.cluster();
  for (const api::Node* node : nodes) {
    api::Labels labels = *node->meta.labels;
    labels.set(stable, node->meta.labels->get(beta));
    auto relabelled = std::make_shared<api::Node>(*node);
    relabelled->meta.labels = api::share_labels(std::move(labels));
    cluster.update_node(cluster.nodes().find(node->meta.name), [&](cluster::Node& row) { row.object = relabelled; });
  }
  const std::vector<std::string> after = collect_placement_findings(simulated);
  std::vector<std::string> raised, cleared;
  std::ranges::set_difference(after, before, std::back_inserter(raised));
  std::ranges::set_difference(before, after, std::back_inserter(cleared));
  if (raised.empty() && cleared.empty()) return CheckReason::kRelabelHasNoEffect;
  if (raised.empty()) return {CheckReason::kRelabelClears, cleared};
  if (cleared.empty()) return {CheckReason::kRelabelRaises, raised};
  return {CheckReason::kRelabelRaisesAndClears, raised, cleared};
}

void check_label_agreement(SimulatedCluster& simulated, std::string_view beta, std::string_view stable,
                           FindingCollector& findings) {
  const NodeList nodes = find_nodes_if(simulated, [&](const api::Node& node) {
    const api::Labels& labels = *node.meta.labels;
    return labels.has(beta) && labels.has(stable) && labels.get(beta) != labels.get(stable);
  });
  if (nodes.empty()) return;
  const api::Meta& first = nodes.front()->meta;
  findings.add("zone-labels-disagree", Severity::kWarning, make_label_subject(stable, nodes),
               {CheckReason::kBetaLabelDiffers, get_node_names(nodes), first.name, first.labels->get(beta),
                first.labels->get(stable), evaluate_relabel_effect(simulated, nodes, beta, stable)});
}

}  // namespace

void check_nodes(SimulatedCluster& simulated, FindingCollector& findings) {
  if (simulated.is_synthetic()) return;
  check_missing_zones(simulated, findings);
  check_label_agreement(simulated, api::kBetaZoneLabel, api::kZoneLabel, findings);
  check_label_agreement(simulated, api::kBetaRegionLabel, api::kRegionLabel, findings);
}

}  // namespace zonal::advise
