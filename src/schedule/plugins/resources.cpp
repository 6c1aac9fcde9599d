// The NodeResourcesFit and NodeResourcesBalancedAllocation plugins.
#include <cmath>

#include "schedule/plugins/plugins.h"
#include "schedule/scoring/kernels.h"

namespace zonal::schedule {
namespace {

using api::ScoringStrategy;
using cluster::ResourceId;

bool is_ignored_resource(const api::Profile& profile, std::string_view name) {
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos || name.contains("kubernetes.io/")) return false;
  return std::ranges::count(profile.ignored_resources, name) > 0 ||
         std::ranges::count(profile.ignored_resource_groups, name.substr(0, slash)) > 0;
}

struct ResourceUsage {
  std::int64_t requested;
  std::int64_t allocatable;
  std::int32_t weight;
};
using ResourceUsages = absl::InlinedVector<ResourceUsage, 4>;

// Returns the usage of `node` including the pod. Omits resources that the node lacks, and extended resources that the
// pod does not request.
ResourceUsages compute_usages(const CycleState& cycle, const std::vector<ScoredResource>& resources, NodeId node,
                              bool use_non_zero) {
  const cluster::CapacityTable& capacity = cycle.nodes.capacity();
  ResourceUsages found;
  for (const auto& [resource, weight] : resources) {
    const bool is_non_zero = use_non_zero && resource <= ResourceId::kMemory;
    const double request = is_non_zero ? cycle.compiled_pod->non_zero_requests[to_index(resource)]
                                       : cycle.get_pod_spec().get_request(resource);
    const double allocatable = capacity.get_allocatable(resource)[to_index(node)];
    if (allocatable == 0 || (request == 0 && resource > ResourceId::kEphemeralStorage)) continue;
    const double free =
        (is_non_zero ? capacity.get_non_zero_free(resource) : capacity.get_free(resource))[to_index(node)];
    found.push_back(
        {static_cast<std::int64_t>(allocatable - free + request), static_cast<std::int64_t>(allocatable), weight});
  }
  return found;
}

std::int64_t interpolate_ratio_shape(const std::vector<api::ShapePoint>& shape, std::int64_t utilization) {
  constexpr std::int64_t kScale = 10;
  const auto right =
      std::ranges::find_if(shape, [&](const api::ShapePoint& point) { return utilization <= point.utilization; });
  if (right == shape.end()) return shape.back().score * kScale;
  if (right == shape.begin()) return right->score * kScale;
  const api::ShapePoint& left = right[-1];
  return left.score * kScale + (right->score - left.score) * kScale * (utilization - left.utilization) /
                                   (right->utilization - left.utilization);
}

std::int64_t compute_fit_score(const api::Profile& profile, const ResourceUsages& used) {
  const bool by_shape = profile.strategy == ScoringStrategy::kRequestedToCapacityRatio;
  std::int64_t sum = 0;
  std::int64_t weights = 0;
  for (const auto& [requested, allocatable, weight] : used) {
    const std::int64_t allocated = std::min(requested, allocatable);
    std::int64_t score = (profile.strategy == ScoringStrategy::kLeastAllocated ? allocatable - allocated : allocated) *
                         100 / allocatable;
    if (by_shape) score = interpolate_ratio_shape(profile.ratio_shape, score);
    if (by_shape && score == 0) continue;
    sum += score * weight;
    weights += weight;
  }
  if (weights == 0) return 0;
  return by_shape ? std::llround(static_cast<double>(sum) / static_cast<double>(weights)) : sum / weights;
}

std::int64_t compute_balance_score(const ResourceUsages& used) {
  absl::InlinedVector<double, 4> fractions;
  double total = 0;
  for (const ResourceUsage& each : used) {
    total += fractions.emplace_back(
        std::min(static_cast<double>(each.requested) / static_cast<double>(each.allocatable), 1.0));
  }
  const auto count = static_cast<double>(fractions.size());
  double deviation = 0;
  if (fractions.size() == 2) {
    deviation = std::fabs((fractions[0] - fractions[1]) / 2);
  } else if (fractions.size() > 2) {
    for (const double each : fractions) deviation += (each - total / count) * (each - total / count);
    deviation = std::sqrt(deviation / count);
  }
  return static_cast<std::int64_t>((1 - deviation) * 100);
}

}  // namespace

void compile_profile_resources(cluster::CapacityTable& capacity, CompiledProfile& compiled_profile) {
  const auto resolve_resources = [&capacity](const std::vector<api::ResourceWeight>& named) {
    std::vector<ScoredResource> resolved;
    for (const auto& [name, weight] : named) {
      if (name != api::kPods) resolved.push_back({capacity.intern_resource(name), weight});
    }
    return resolved;
  };
  const auto are_cpu_and_memory = [](const std::vector<ScoredResource>& list) {
    return list.size() == 2 && to_index(list[0].resource) + to_index(list[1].resource) == 1 &&
           list[0].weight == list[1].weight;
  };
  compiled_profile.fit_resources = resolve_resources(compiled_profile.profile.fit_resources);
  compiled_profile.balanced_resources = resolve_resources(compiled_profile.profile.balanced_resources);
  compiled_profile.scores_cpu_and_memory =
      compiled_profile.profile.strategy != ScoringStrategy::kRequestedToCapacityRatio &&
      are_cpu_and_memory(compiled_profile.fit_resources) && are_cpu_and_memory(compiled_profile.balanced_resources);
}

void compile_resources(const cluster::CapacityTable& capacity, const cluster::CompiledPodSpec& compiled_spec,
                       const CompiledProfile& compiled_profile, CompiledPod& compiled_pod) {
  for (const cluster::ResourceAmount& demand : compiled_spec.requests) {
    if (!is_ignored_resource(compiled_profile.profile, capacity.get_name(demand.resource)))
      compiled_pod.demands.push_back(demand);
  }
  compiled_pod.requests = {compiled_spec.get_request(ResourceId::kCpu), compiled_spec.get_request(ResourceId::kMemory)};
  compiled_pod.non_zero_requests = compiled_spec.non_zero_requests;
  if (compiled_profile.version.fit_score_ignores_pod_level_requests && !compiled_spec.spec->pod_requests.empty()) {
    const api::Resources non_zero = compute_total_requests(
        *compiled_spec.spec, {.default_requests = &cluster::get_default_scoring_requests(), .pod_level = false});
    compiled_pod.non_zero_requests = {static_cast<double>(non_zero.get(api::kCpu).milli),
                                      static_cast<double>(non_zero.get(api::kMemory).to_units())};
  }
  compiled_pod.has_balanced_requests =
      std::ranges::any_of(compiled_profile.balanced_resources,
                          [&](const ScoredResource& each) { return compiled_spec.get_request(each.resource) > 0; });
}

void filter_resources(CycleState& cycle) {
  if (!cycle.is_filter_enabled(api::Plugin::kNodeResourcesFit)) return;
  cycle.add_rule(FilterReason::kInsufficient, InsufficientResource{{ResourceId::kPods, 1}});
  for (const cluster::ResourceAmount& demand : cycle.compiled_pod->demands)
    cycle.add_rule(FilterReason::kInsufficient, InsufficientResource{demand});
}

void score_resources(CycleState& cycle, std::int32_t fit_weight, std::int32_t balance_weight,
                     ScoreAccumulator& accumulator) {
  const CompiledProfile& compiled_profile = *cycle.compiled_profile;
  const CompiledPod& compiled_pod = *cycle.compiled_pod;
  const cluster::CapacityTable& capacity = cycle.nodes.capacity();
  const NodeSample& sample = accumulator.sample();
  std::int32_t* totals = accumulator.begin_totals();

  if (compiled_profile.scores_cpu_and_memory) {
    const auto make_column = [&](ResourceId id) {
      return ResourceColumn{capacity.get_allocatable(id),        capacity.get_free(id),
                            capacity.get_non_zero_free(id),      capacity.get_percent_factors(id),
                            compiled_pod.requests[to_index(id)], compiled_pod.non_zero_requests[to_index(id)]};
    };
    const bool is_most_allocated = compiled_profile.profile.strategy == ScoringStrategy::kMostAllocated;
    set_resource_scores(sample.words(),
                        {make_column(ResourceId::kCpu), make_column(ResourceId::kMemory), is_most_allocated, fit_weight,
                         balance_weight},
                        totals);
  }
  for (const std::uint32_t word : sample.words()) {
    const cluster::Word scalar_nodes =
        compiled_profile.scores_cpu_and_memory ? capacity.irregular_nodes().word(word) : ~cluster::Word{0};
    cluster::for_each_node(word, sample.nodes().word(word) & scalar_nodes, [&](NodeId node) {
      totals[to_index(node)] = static_cast<std::int32_t>(
          fit_weight * compute_fit_score(compiled_profile.profile,
                                         compute_usages(cycle, compiled_profile.fit_resources, node, true)) +
          balance_weight *
              compute_balance_score(compute_usages(cycle, compiled_profile.balanced_resources, node, false)));
    });
  }
}

}  // namespace zonal::schedule
