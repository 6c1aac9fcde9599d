// The NodeAffinity plugin: nodeSelector, required and preferred node terms, and the profile's addedAffinity.
#include "schedule/plugins/plugins.h"

namespace zonal::schedule {
namespace {

void add_preferences(cluster::Nodes& nodes, const api::NodeAffinity& affinity, std::vector<NodePreference>& out) {
  for (const auto& [weight, term] : affinity.preferred)
    out.push_back({nodes.intern_selection({}, api::NodeTerms{term}), weight});
}

// Returns the node names in `terms`, or nullopt if some term can match a node of any name.
std::optional<std::vector<std::string>> find_node_names(const api::NodeTerms& terms) {
  if (terms.empty()) return std::nullopt;
  std::vector<std::string> all;
  for (const api::NodeTerm& term : terms) {
    std::optional<std::vector<std::string>> names;
    for (const api::Requirement& field : term.fields) {
      if (field.op != api::Operator::kIn) continue;
      if (!names) names = field.values;
      std::erase_if(*names, [&](const std::string& name) { return !field.matches_value(name); });
    }
    if (!names) return std::nullopt;
    all.insert(all.end(), names->begin(), names->end());
  }
  return all;
}

}  // namespace

void compile_profile_node_affinity(cluster::Nodes& nodes, CompiledProfile& compiled_profile) {
  compiled_profile.added_affinity = nodes.intern_selection({}, compiled_profile.profile.added_affinity.required);
  add_preferences(nodes, compiled_profile.profile.added_affinity, compiled_profile.preferences);
}

void compile_node_affinity(cluster::Nodes& nodes, const api::PodSpec& spec, const CompiledProfile& compiled_profile,
                           CompiledPod& compiled_pod) {
  const std::optional<api::NodeTerms>& required = spec.node_affinity.required;
  compiled_pod.selection = nodes.intern_selection(spec.node_selector, required);
  if (auto names = required ? find_node_names(*required) : std::nullopt) {
    compiled_pod.has_conflicting_node_names = names->empty();
    compiled_pod.named_nodes =
        nodes.intern_selection({}, api::NodeTerms{{.fields = {{"metadata.name", api::Operator::kIn, *names}}}});
  }
  compiled_pod.preferences = compiled_profile.preferences;
  add_preferences(nodes, spec.node_affinity, compiled_pod.preferences);
}

void prefilter_node_affinity(CycleState& cycle) {
  if (!cycle.is_filter_enabled(api::Plugin::kNodeAffinity)) return;
  if (cycle.compiled_pod->has_conflicting_node_names) cycle.prefilter_error = "pod affinity terms conflict";
  if (valid(cycle.compiled_pod->named_nodes))
    cycle.add_rule(FilterReason::kNodeNameMismatch, NodeAffinityMismatch{cycle.compiled_pod->named_nodes});
  if (const NodeId pin = cycle.get_pod().pinned_node; valid(pin)) {
    NodeSet& others = cycle.add_explicit_rule(FilterReason::kNodeNameMismatch);
    others = cycle.nodes.present();
    others.erase(pin);
  }
}

void filter_node_affinity(CycleState& cycle) {
  if (!cycle.is_filter_enabled(api::Plugin::kNodeAffinity)) return;
  if (valid(cycle.compiled_profile->added_affinity))
    cycle.add_rule(FilterReason::kEnforcedAffinity, NodeAffinityMismatch{cycle.compiled_profile->added_affinity});
  if (valid(cycle.compiled_pod->selection))
    cycle.add_rule(FilterReason::kNodeAffinity, NodeAffinityMismatch{cycle.compiled_pod->selection});
}

bool score_node_affinity(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator) {
  const std::vector<NodePreference>& preferences = cycle.compiled_pod->preferences;
  if (preferences.empty()) return false;
  accumulator.reset_classes();
  for (const NodePreference& each : preferences)
    accumulator.split_classes(cycle.nodes.get_selected_nodes(each.selection));
  const std::int64_t max_score =
      accumulator
          .compute_raw_scores([&](NodeId node) {
            std::int64_t sum = 0;
            for (const NodePreference& each : preferences)
              sum += cycle.nodes.get_selected_nodes(each.selection).contains(node) ? each.weight : 0;
            return sum;
          })
          .max;
  accumulator.add_normalized_scores(
      weight, [max_score](std::int64_t sum) { return max_score == 0 ? 0 : 100 * sum / max_score; });
  return true;
}

}  // namespace zonal::schedule
