#include "schedule/scheduler.h"

#include "schedule/engine.h"
#include "schedule/messages/message.h"
#include "schedule/plugins/binder.h"
#include "schedule/preemption/preemption.h"

namespace zonal::schedule {
namespace {

std::size_t hash_claim_states(const cluster::Cluster& cluster, PodId pod) {
  const cluster::Storage& storage = cluster.storage();
  std::size_t digest = 0;
  for (const cluster::ClaimId id : storage[cluster[pod].claims]) {
    const cluster::Claim& claim = storage[id];
    // Any new volume or storage class could satisfy an unbound claim, so its hash includes the storage epoch.
    const bool is_bound = claim.object && claim.object->bound && valid(claim.volume) && storage[claim.volume].object;
    digest = absl::HashOf(digest, claim.object.get(), claim.users.size(), is_bound ? 0 : storage.epoch(),
                          is_bound ? storage[claim.volume].object.get() : nullptr);
  }
  return digest;
}

}  // namespace

Options options_from(const api::Objects& objects) {
  const auto& configs = objects.all<api::SchedulerConfig>();
  return configs.empty() ? Options{} : Options{configs.back()->profiles};
}

bool Need::is_as_hard_as(const Need& other) const {
  const auto is_exceeded = [this](const cluster::ResourceAmount& other_demand) {
    return std::ranges::any_of(demands, [&](const cluster::ResourceAmount& own_demand) {
      return own_demand.resource == other_demand.resource && own_demand.amount >= other_demand.amount;
    });
  };
  return priority <= other.priority && std::ranges::all_of(other.demands, is_exceeded);
}

Likeness likeness_of(const cluster::Cluster& cluster, PodId pod) {
  const cluster::Pod& row = cluster[pod];
  return {row.spec_id, row.labels, row.claims, row.pinned_node, row.nominated, cluster.get_selector_digest(row.set)};
}

Scheduler::Scheduler(cluster::Cluster& cluster, const Options& options, std::uint64_t seed)
    : engine_(std::make_unique<Engine>(cluster, options)) {
  restart(seed);
}
Scheduler::Scheduler(cluster::Cluster& copy, const Scheduler& other)
    : engine_(std::make_unique<Engine>(copy, *other.engine_)) {}
Scheduler::Scheduler(Scheduler&&) noexcept = default;
Scheduler::~Scheduler() = default;

void Scheduler::restart(std::uint64_t seed) { engine_->restart(seed); }

void Scheduler::shuffle_equal_victims() { engine_->victim_orders().set_tie_break_salt(engine_->get_random() | 1U); }

const api::Profile* Scheduler::profile_of(PodId pod) const {
  const CompiledProfile* compiled_profile =
      engine_->find_profile(engine_->get_cluster().get_pod_spec(pod).spec->scheduler_name);
  return compiled_profile == nullptr ? nullptr : &compiled_profile->profile;
}

void Scheduler::prepare(PodId pod) { engine_->get_compiled_pod(pod); }

NodeId Scheduler::decide(PodId pod) {
  engine_->begin_cycle(pod);
  return engine_->select_node();
}

NodeSet Scheduler::feasible(PodId pod) {
  engine_->begin_cycle(pod);
  return engine_->collect_all_feasible_nodes().nodes();
}

std::vector<VolumeChoice> Scheduler::volumes_for(PodId pod, NodeId feasible_node) {
  cluster::Cluster& cluster = engine_->get_cluster();
  const auto claims = cluster.storage()[cluster[pod].claims];
  const auto is_bound = [&](cluster::ClaimId id) { return valid(cluster.storage()[id].volume); };
  if (std::ranges::all_of(claims, is_bound)) return {};
  NodeSet only(cluster.nodes().words());
  only.insert(feasible_node);
  return bind_claims(cluster, claims, only).choices;
}

std::optional<Preemption> Scheduler::preempt(PodId pod, bool recorded_budgets) {
  auto found = find_preemption(engine_->begin_cycle(pod), engine_->preemptible_capacity(), engine_->victim_orders(),
                               engine_->get_random(), recorded_budgets);
  if (found) engine_->advance_random();
  return found;
}

std::string Scheduler::message(PodId pod) {
  return format_unschedulable_message(engine_->begin_cycle(pod), engine_->preemptible_capacity());
}

Obstacle Scheduler::obstacle(PodId pod) {
  CycleState& cycle = engine_->begin_cycle(pod);
  Obstacle result{.suitable = find_preemption_candidates(cycle),
                  .need = {cycle.compiled_pod->priority},
                  .node_epoch = cycle.nodes.epoch(),
                  .label_epoch = cycle.nodes.label_epoch(),
                  .claims = hash_claim_states(cycle.cluster, pod)};
  const auto record_versions = [&](const auto* predicate) {
    if (predicate == nullptr || !valid(predicate->domain_set)) return;
    result.counters.emplace_back(predicate->counter, cycle.cluster[predicate->counter].version());
    result.scopes.emplace_back(predicate->domain_set, cycle.nodes.get_domain_set(predicate->domain_set).version);
  };
  for (const FilterRule& rule : cycle.rules) {
    record_versions(rule.get_if<DomainCountExceeded>());
    record_versions(rule.get_if<NoMatchingPodInDomain>());
    if (const auto* insufficient = rule.get_if<InsufficientResource>())
      result.need.demands.push_back(insufficient->demand);
  }
  return result;
}

bool Scheduler::may_have_cleared(PodId pod, Obstacle& obstacle, const NodeSet& freed) {
  cluster::Cluster& cluster = engine_->get_cluster();
  cluster::Nodes& nodes = cluster.nodes();
  if (obstacle.label_epoch != nodes.label_epoch() || obstacle.claims != hash_claim_states(cluster, pod)) return true;
  if (freed.intersects(obstacle.suitable)) return true;
  for (const auto& [counter, version] : obstacle.counters) {
    if (cluster[counter].version() != version) return true;
  }
  if (obstacle.node_epoch == nodes.epoch()) return false;

  for (const auto& [domain_set, version] : obstacle.scopes) {
    if (nodes.get_domain_set(domain_set).version != version) return true;
  }
  NodeSet suitable = find_preemption_candidates(engine_->begin_cycle(pod));
  if (!(suitable - obstacle.suitable).empty()) return true;
  obstacle.suitable = std::move(suitable);
  obstacle.node_epoch = nodes.epoch();
  return false;
}

bool Scheduler::has_room_on(PodId pod, const NodeSet& nodes) {
  CycleState& cycle = engine_->begin_cycle(pod);
  NodeSet sufficient = nodes;
  for (const FilterRule& rule : cycle.rules) {
    if (const auto* insufficient = rule.get_if<InsufficientResource>())
      engine_->preemptible_capacity().remove_insufficient_nodes(cycle, insufficient->demand, sufficient);
    if (sufficient.empty()) return false;
  }
  return true;
}

}  // namespace zonal::schedule
