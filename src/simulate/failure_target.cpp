#include "simulate/failure_target.h"

#include <fmt/core.h>

#include <map>

#include "base/error.h"
#include "base/string_format.h"
#include "simulate/cluster_model.h"

namespace zonal::simulate {
namespace {

std::string_view get_node_domain(const api::Node& node, const std::string& label) {
  return label.empty() ? node.get_zone() : node.meta.labels->get(label);
}

std::string get_domain_noun(const std::string& label) {
  return label.empty() ? "zone" : label.substr(label.rfind('/') + 1);
}

std::map<std::string, std::vector<NodeId>> group_nodes_by_domain(const SimulatedCluster& simulated_cluster,
                                                                 const std::string& label) {
  const cluster::Nodes& nodes = simulated_cluster.cluster().nodes();
  std::map<std::string, std::vector<NodeId>> domains;
  nodes.present().for_each([&](NodeId node) {
    if (to_index(node) < simulated_cluster.model().loaded_node_count)
      domains[std::string(get_node_domain(*nodes[node].object, label))].push_back(node);
  });
  domains.erase("");
  return domains;
}

[[noreturn]] void throw_unknown_name(std::string_view noun, std::string_view name,
                                     const std::vector<std::string>& known) {
  throw api::InputError(fmt::format("no {} is named \"{}\"; there {}", noun, name,
                                    known.empty() ? "are none" : "are " + format_list(known, 12)));
}

std::string format_target_name(const std::string& noun, const std::vector<std::string>& names) {
  return fmt::format("{}{} {}", noun, names.size() > 1 ? "s" : "", format_list(names));
}

}  // namespace

bool is_zoneless(const api::Node& node) {
  return node.get_zone().empty() ||
         (node.get_zone().size() == 1 && std::isdigit(static_cast<unsigned char>(node.get_zone()[0])) != 0 &&
          std::ranges::any_of(*node.meta.labels,
                              [](const auto& label) { return label.first.starts_with("kubernetes.azure.com/"); }));
}

std::vector<NodeId> FailureTarget::get_nodes(const SimulatedCluster& simulated_cluster) const {
  const cluster::Nodes& all = simulated_cluster.cluster().nodes();
  std::vector<NodeId> found = loaded_nodes;
  for (std::uint32_t i = simulated_cluster.model().loaded_node_count; i < all.get_slot_count(); ++i) {
    const cluster::Node& node = all[NodeId{i}];
    if (node.present && std::ranges::count(domains, get_node_domain(*node.object, label)) > 0)
      found.push_back(NodeId{i});
  }
  return found;
}

std::vector<FailureTarget> make_domain_targets(const SimulatedCluster& simulated_cluster, const std::string& label) {
  std::vector<FailureTarget> targets;
  for (auto& [domain, nodes] : group_nodes_by_domain(simulated_cluster, label)) {
    if (label.empty() && is_zoneless(*simulated_cluster.cluster().nodes()[nodes.front()].object)) continue;
    targets.push_back(
        {get_domain_noun(label) + " " + domain, label, {domain}, std::move(nodes), get_domain_noun(label), domain});
  }
  if (targets.empty()) {
    throw api::InputError(
        fmt::format("no node has {}; name a label that they have with --by, or use --each-node",
                    label.empty() ? fmt::format("a zone ({})", api::kZoneLabel) : "the label " + label));
  }
  return targets;
}

std::vector<FailureTarget> make_node_targets(const SimulatedCluster& simulated_cluster) {
  const cluster::Nodes& nodes = simulated_cluster.cluster().nodes();
  std::vector<FailureTarget> targets;
  nodes.present().for_each([&](NodeId node) {
    targets.push_back(
        {.name = "node " + nodes.name(node), .loaded_nodes = {node}, .noun = "node", .short_name = nodes.name(node)});
  });
  std::ranges::sort(targets, {}, &FailureTarget::name);
  return targets;
}

FailureTarget make_combined_target(const SimulatedCluster& simulated_cluster, const std::vector<std::string>& domains,
                                   const std::vector<std::string>& nodes, const std::string& label) {
  const cluster::Nodes& all = simulated_cluster.cluster().nodes();
  FailureTarget target{.label = label, .domains = domains};
  const auto by_domain = domains.empty() ? decltype(group_nodes_by_domain(simulated_cluster, label))()
                                         : group_nodes_by_domain(simulated_cluster, label);
  std::vector<std::string> known;
  for (const std::string& domain : domains) {
    if (!by_domain.contains(domain)) {
      for (const auto& [name, members] : by_domain) known.push_back(name);
      throw_unknown_name(get_domain_noun(label), domain, known);
    }
    target.loaded_nodes.insert(target.loaded_nodes.end(), by_domain.at(domain).begin(), by_domain.at(domain).end());
  }
  for (const std::string& name : nodes) {
    if (!all.present().contains(target.loaded_nodes.emplace_back(all.find(name)))) {
      all.present().for_each([&](NodeId node) { known.push_back(all.name(node)); });
      std::ranges::sort(known);
      throw_unknown_name("node", name, known);
    }
  }
  std::ranges::sort(target.loaded_nodes);
  target.loaded_nodes.erase(std::ranges::unique(target.loaded_nodes).begin(), target.loaded_nodes.end());
  if (!domains.empty()) target.name = format_target_name(get_domain_noun(label), domains);
  if (!nodes.empty()) target.name += (domains.empty() ? "" : " with ") + format_target_name("node", nodes);
  return target;
}

}  // namespace zonal::simulate
