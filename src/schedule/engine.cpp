#include "schedule/engine.h"

#include "base/random.h"
#include "schedule/plugins/plugins.h"
#include "schedule/preemption/node_dry_run.h"

namespace zonal::schedule {
namespace {

using api::Plugin;

}  // namespace

Engine::Engine(cluster::Cluster& cluster, const Options& options)
    : scores_every_node_(options.scores_every_node), cycle_(cluster) {
  std::vector<api::Profile> profiles = options.profiles;
  profiles.emplace_back();
  profiles.push_back(
      {.scheduler_name = "gke.io/optimize-utilization-scheduler", .strategy = api::ScoringStrategy::kMostAllocated});
  std::ranges::stable_partition(profiles,
                                [](const api::Profile& each) { return each.scheduler_name == api::kDefaultScheduler; });
  for (api::Profile& profile : profiles) {
    if (find_profile(profile.scheduler_name) != nullptr) continue;
    CompiledProfile& compiled_profile = profiles_.emplace_back(CompiledProfile{std::move(profile), options.version});
    compile_profile_node_affinity(cluster.nodes(), compiled_profile);
    compile_profile_resources(cluster.nodes().capacity(), compiled_profile);
  }
}

Engine::Engine(cluster::Cluster& copy, const Engine& other)
    : profiles_(other.profiles_),
      scores_every_node_(other.scores_every_node_),
      compiled_pods_(other.compiled_pods_),
      compiled_pod_indexes_(other.compiled_pod_indexes_),
      spec_cache_(other.spec_cache_),
      cursor_(other.cursor_),
      random_state_(other.random_state_),
      cycle_(copy) {}

void Engine::restart(std::uint64_t seed) {
  cursor_ = {};
  random_state_ = mix_splitmix64(seed);
  victim_orders_.set_tie_break_salt(0);
}

std::uint32_t Engine::get_random() const {
  return static_cast<std::uint32_t>(mix_splitmix64(random_state_ * Random::kIncrement));
}

const CompiledProfile* Engine::find_profile(std::string_view scheduler_name) const {
  const auto found = std::ranges::find_if(
      profiles_, [&](const CompiledProfile& each) { return each.profile.scheduler_name == scheduler_name; });
  return found == profiles_.end() ? nullptr : &*found;
}

Engine::PodSpecCacheEntry Engine::make_cache_entry(const api::PodSpec& spec) const {
  using SpreadSource = PodSpecCacheEntry::SpreadSource;
  const auto has_match_label_keys = [](const api::SpreadConstraint& each) { return !each.match_label_keys.empty(); };
  if (!spec.spread.empty()) {
    return {.spread = std::ranges::any_of(spec.spread, has_match_label_keys) ? SpreadSource::kByLabelKeys
                                                                             : SpreadSource::kExplicit,
            .spread_may_be_hard = std::ranges::any_of(spec.spread, &api::SpreadConstraint::hard)};
  }
  const CompiledProfile* compiled_profile = find_profile(spec.scheduler_name);
  return {.spread = SpreadSource::kDefault,
          .spread_may_be_hard =
              !(compiled_profile != nullptr ? *compiled_profile : profiles_[0]).profile.system_default_spread};
}

Engine::CompiledPodKey Engine::make_key(const cluster::Pod& pod, const PodSpecCacheEntry& entry) {
  CompiledPodKey key{.spec_id = pod.spec_id, .pinned_node = entry.spread_may_be_hard ? pod.pinned_node : NodeId::kNone};
  if (entry.spread == PodSpecCacheEntry::SpreadSource::kByLabelKeys) key.selectors = to_index(pod.labels);
  if (entry.spread != PodSpecCacheEntry::SpreadSource::kDefault) return key;
  key.selectors = get_cluster().get_selector_digest(pod.set);
  for (const cluster::MatcherSubscriber& subscriber : get_cluster().labels()[pod.labels].subscribers) {
    if (subscriber.kind == cluster::MatcherSubscriber::Kind::kService)
      key.selectors += mix_splitmix64(subscriber.id + std::uint64_t{1});
  }
  return key;
}

CompiledPod Engine::compile_pod(PodId pod) {
  cluster::Nodes& nodes = cycle_.nodes;
  const cluster::CompiledPodSpec& compiled_spec = get_cluster().get_pod_spec(pod);
  const api::PodSpec& spec = *compiled_spec.spec;
  cluster::prefetch(spec);
  for (const api::Toleration& each : spec.tolerations) cluster::prefetch(each);
  for (const api::SpreadConstraint& each : spec.spread) cluster::prefetch(each);
  for (const api::Container& each : spec.containers) cluster::prefetch(each.image);
  const CompiledProfile* named = find_profile(spec.scheduler_name);
  const CompiledProfile& compiled_profile = named != nullptr ? *named : profiles_[0];
  CompiledPod compiled_pod{.service_epoch = get_cluster().service_epoch(),
                           .profile_index = static_cast<std::uint16_t>(&compiled_profile - profiles_.data()),
                           .has_host_resources = !compiled_spec.resource_uses.empty(),
                           .has_inline_disks = !spec.disks.empty(),
                           .priority = compiled_spec.priority,
                           .toleration_set = nodes.intern_toleration_set(spec.tolerations)};
  compile_node_affinity(nodes, spec, compiled_profile, compiled_pod);
  compile_resources(nodes.capacity(), compiled_spec, compiled_profile, compiled_pod);
  compile_spread(get_cluster(), pod, compiled_profile, compiled_pod);
  compile_pod_affinity(get_cluster(), pod, compiled_profile, compiled_pod);
  compile_images(nodes, spec, compiled_pod);
  return compiled_pod;
}

const CompiledPod& Engine::get_compiled_pod(PodId pod) {
  const cluster::Pod& row = get_cluster()[pod];
  if (to_index(row.spec_id) >= spec_cache_.size()) spec_cache_.resize(get_cluster().get_pod_spec_count());
  PodSpecCacheEntry& entry = spec_cache_[row.spec_id];
  if (entry.spread == PodSpecCacheEntry::SpreadSource::kUnknown)
    entry = make_cache_entry(*get_cluster()[row.spec_id].spec);

  if (const CompiledPodKey key = make_key(row, entry); key != entry.last_key) {
    const auto [position, is_new] = compiled_pod_indexes_.try_emplace(key, compiled_pods_.size());
    if (is_new) compiled_pods_.push_back(compile_pod(pod));
    entry.last_key = key;
    entry.last_compiled_index = position->second;
  }
  CompiledPod& compiled_pod = compiled_pods_[entry.last_compiled_index];
  if (entry.spread == PodSpecCacheEntry::SpreadSource::kDefault &&
      compiled_pod.service_epoch != get_cluster().service_epoch())
    compiled_pod = compile_pod(pod);
  return compiled_pod;
}

// Visits the counters that the pod's rules read, and the counters that binding the pod will update.
template <typename Visit>
void Engine::for_each_counter(const cluster::Pod& pod, const CompiledPod& compiled_pod, const Visit& visit) {
  for (const CompiledAffinityTerm& term : compiled_pod.terms) visit(get_cluster()[term.counter]);
  for (const cluster::MatcherSubscriber& subscriber : get_cluster().labels()[pod.labels].subscribers) {
    if (subscriber.kind < cluster::MatcherSubscriber::Kind::kService)
      visit(get_cluster()[cluster::CounterId{subscriber.id}]);
  }
}

// With thousands of workloads, little of a pod's data is in the CPU cache. Prefetching it lets the cache misses
// overlap.
CycleState& Engine::begin_cycle(PodId pod) {
  const cluster::Pod& row = get_cluster()[pod];
  cluster::prefetch(get_cluster().labels()[row.labels]);
  cluster::prefetch(get_cluster()[row.spec_id]);
  if (valid(row.set)) cluster::prefetch(get_cluster().get_replica_counts(row.set));
  const CompiledPod& compiled_pod = get_compiled_pod(pod);
  cluster::prefetch(compiled_pod);
  for_each_counter(row, compiled_pod, [](const cluster::PodCounter& counter) { cluster::prefetch(counter); });
  for (const cluster::ImageId image : compiled_pod.images) cluster::prefetch(cycle_.nodes.get_image(image));
  cycle_.begin_cycle(pod, compiled_pod, profiles_[compiled_pod.profile_index]);
  return cycle_;
}

const NodeSample& Engine::collect_all_feasible_nodes() {
  sample_.collect_nodes(cycle_, {}, cycle_.nodes.count());
  return sample_;
}

PluginWeights Engine::score_sample(PluginWeights weights) {
  const auto get_weight = [&weights](Plugin plugin) -> std::int32_t& {
    return weights[static_cast<std::size_t>(plugin)];
  };
  if (!cycle_.compiled_pod->has_balanced_requests) get_weight(Plugin::kBalancedAllocation) = 0;
  score_resources(cycle_, get_weight(Plugin::kNodeResourcesFit), get_weight(Plugin::kBalancedAllocation), accumulator_);
  const auto run_plugin = [&](Plugin plugin, auto* add_scores) {
    if (get_weight(plugin) != 0 && !add_scores(cycle_, get_weight(plugin), accumulator_)) get_weight(plugin) = 0;
  };
  run_plugin(Plugin::kTaintToleration, score_taints);
  run_plugin(Plugin::kNodeAffinity, score_node_affinity);
  run_plugin(Plugin::kPodTopologySpread, score_spread);
  run_plugin(Plugin::kInterPodAffinity, score_pod_affinity);
  run_plugin(Plugin::kImageLocality, score_images);
  get_weight(Plugin::kVolumeBinding) = 0;
  return weights;
}

NodeId Engine::select_node() {
  const cluster::Pod& pod = cycle_.get_pod();
  const cluster::Nodes& nodes = cycle_.nodes;
  if (const NodeId first =
          valid(pod.pinned_node) && cycle_.is_filter_enabled(Plugin::kNodeAffinity) ? pod.pinned_node : pod.nominated;
      valid(first)) {
    NodeDryRun dry_run(cycle_);
    dry_run.reset_to_node(first);
    if (cycle_.prefilter_error.empty() && nodes.present().contains(first) && dry_run.can_fit_pod()) return first;
    if (first == pod.pinned_node) return NodeId::kNone;
  }

  const api::Profile& profile = cycle_.compiled_profile->profile;
  cursor_ = sample_.collect_nodes(
      cycle_, cursor_,
      scores_every_node_ ? nodes.count() : compute_sample_size(nodes.count(), profile.percentage_of_nodes));
  if (sample_.count() == 0) return NodeId::kNone;
  if (sample_.count() == 1) return cluster::get_first_node(sample_.words()[0], sample_.bits()[0]);
  for_each_counter(pod, *cycle_.compiled_pod, [](const cluster::PodCounter& counter) { counter.prefetch_counts(); });
  score_sample(profile.weights);
  advance_random();
  return accumulator_.select_best_node(get_random());
}

}  // namespace zonal::schedule
