#include "generate/generate.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "generate/cluster_plan.h"

namespace zonal::generate {

void generate_cluster(const GeneratorOptions& options, const ObjectSink& sink) {
  const auto scenario = std::ranges::find(get_scenarios(), options.scenario, &Scenario::name);
  if (scenario == get_scenarios().end()) throw std::runtime_error("there is no scenario " + options.scenario);
  const auto scale_by_nodes = [&](double per_node) { return static_cast<int>(std::lround(per_node * options.nodes)); };
  Random random(options.seed);
  ClusterPlan plan =
      scenario->make_plan({options.nodes, options.bound.value_or(scale_by_nodes(scenario->bound_per_node)),
                           options.pending.value_or(scale_by_nodes(scenario->pending_per_node))},
                          random);
  place_pods(plan, random);
  write_objects(plan, options.detail.value_or(plan.is_cloud ? DetailLevel::kFull : DetailLevel::kLean), random, sink);
}

}  // namespace zonal::generate
