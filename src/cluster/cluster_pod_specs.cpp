// Compiles API pod specs into CompiledPodSpec rows.
#include <fmt/core.h>

#include "cluster/cluster.h"

namespace zonal::cluster {
namespace {

CpuAndMemory compute_non_zero_requests(const api::PodSpec& spec, const api::Resources& requests) {
  api::Resources defaults = get_default_scoring_requests();
  if (!spec.pod_requests.empty()) {
    // With pod-level requests, the default applies only to a resource that is not requested at any level.
    defaults = {};
    for (const auto& [name, quantity] : get_default_scoring_requests()) {
      if (requests.find(name) == nullptr) defaults[name] = quantity;
    }
  }
  const api::Resources non_zero = compute_total_requests(spec, {.default_requests = &defaults});
  return {static_cast<double>(non_zero.get(api::kCpu).milli),
          static_cast<double>(non_zero.get(api::kMemory).to_units())};
}

}  // namespace

const api::Resources& get_default_scoring_requests() {
  static const api::Resources defaults = [] {
    api::Resources resources;
    resources[api::kCpu] = {100};
    resources[api::kMemory] = api::Quantity::from_units(200 << 20);
    return resources;
  }();
  return defaults;
}

PodSpecId Cluster::intern_pod_spec(NamespaceId ns, const api::SharedSpec& spec) {
  const auto [entry, is_new] = pod_spec_ids_.try_emplace({ns, spec.get()}, pod_specs_.get_next_id());
  if (!is_new) return entry->second;

  const api::Resources requests = compute_total_requests(*spec);
  CompiledPodSpec compiled_spec{.priority = spec->priority.value_or(0),
                                .ns = ns,
                                .non_zero_requests = compute_non_zero_requests(*spec, requests),
                                .spec = spec};
  for (const auto& [name, quantity] : requests) {
    const auto amount = static_cast<double>(api::to_scheduler_amount(name, quantity));
    if (amount > 0 && name != api::kPods)
      compiled_spec.requests.push_back({nodes_.capacity().intern_resource(name), amount});
  }

  const auto [level, is_new_level] = priorities_.try_emplace(compiled_spec.priority, counters_.get_next_id());
  if (is_new_level) counters_.add({});
  compiled_spec.counters.push_back(level->second);

  for (const auto* containers : {&spec->init_containers, &spec->containers}) {
    for (const api::Container& container : *containers) {
      if (containers == &spec->init_containers && !container.sidecar) continue;
      for (const auto& [port, protocol, ip] : container.host_ports) {
        register_host_resource(compiled_spec, fmt::format("{}/{}", port, protocol),
                               {.exclusive = ip.empty(), .address = ip});
      }
    }
  }
  for (const api::InlineDisk& disk : spec->disks) {
    register_host_resource(compiled_spec, disk.driver + " " + disk.handle,
                           {.is_disk = true, .exclusive = disk.exclusive});
    compiled_spec.attachments.push_back(Storage::make_attachment(disk.driver, disk.handle, nodes_));
  }

  register_affinity_terms(compiled_spec, spec->anti_affinity.required, MatcherSubscriber::Kind::kRequiredAntiAffinity,
                          0);
  register_affinity_terms(compiled_spec, spec->affinity.required, MatcherSubscriber::Kind::kRequiredAffinity, 0);
  register_affinity_terms(compiled_spec, spec->affinity.preferred, MatcherSubscriber::Kind::kPreferredAffinity, 1);
  register_affinity_terms(compiled_spec, spec->anti_affinity.preferred, MatcherSubscriber::Kind::kPreferredAffinity,
                          -1);
  return pod_specs_.add(std::move(compiled_spec));
}

void Cluster::register_host_resource(CompiledPodSpec& compiled_spec, std::string_view name,
                                     HostResourceUse resource_use) {
  resource_use.resource = host_resource_ids_.intern(name, [&] { return host_resources_.add({std::string(name)}); });
  std::vector<HostResourceUse>& known = host_resources_[resource_use.resource].resource_uses;
  auto existing = std::ranges::find_if(known, [&](const HostResourceUse& each) {
    return each.exclusive == resource_use.exclusive && each.address == resource_use.address;
  });
  if (existing == known.end()) {
    resource_use.counter = counters_.add({});
    existing = known.insert(known.end(), std::move(resource_use));
  }
  compiled_spec.counters.push_back(existing->counter);
  compiled_spec.resource_uses.push_back(*existing);
}

// All pods with the same term share a counter, which is subscribed to the label sets that the term matches.
void Cluster::register_affinity_terms(CompiledPodSpec& compiled_spec, const std::vector<api::AffinityTerm>& terms,
                                      MatcherSubscriber::Kind kind, int sign) {
  for (const api::AffinityTerm& term : terms) {
    if (!term.selector) continue;
    const MatcherId matcher = labels_.intern({make_clause(term, compiled_spec.ns)});
    MatcherSubscriber subscriber{.kind = kind,
                                 .weight = static_cast<std::int16_t>(sign * term.weight),
                                 .domain_set = intern_topology_domain_set(term.topology_key)};
    const auto& known = labels_[matcher].subscribers;
    const auto* existing = std::ranges::find_if(known, [&](const MatcherSubscriber& each) {
      return each.kind == kind && each.weight == subscriber.weight && each.domain_set == subscriber.domain_set;
    });
    if (existing == known.end()) {
      subscriber.id = to_index(counters_.add({}));
      labels_.subscribe(matcher, subscriber);
    } else {
      subscriber = *existing;
    }
    compiled_spec.counters.push_back(CounterId{subscriber.id});
  }
}

MatchClause Cluster::make_clause(const api::AffinityTerm& term, NamespaceId owner) {
  MatchClause clause{.namespace_selector = term.namespace_selector, .selector = *term.selector};
  for (const std::string& name : term.namespaces) clause.namespaces.push_back(labels_.intern_namespace(name));
  if (clause.namespaces.empty() && !clause.namespace_selector) clause.namespaces.push_back(owner);
  return clause;
}

DomainSetId Cluster::intern_topology_domain_set(std::string_view topology_key) {
  const TopologyId topology = nodes_.intern_topology(topology_key);
  return nodes_.intern_domain_set({.topology = topology, .required_keys = {topology}});
}

}  // namespace zonal::cluster
