// Converts an edit into patches, with a summary and a cost.
#include "advise/fix/edit/edit.h"

#include <algorithm>
#include <ranges>

#include "advise/fix/edit/field_edit.h"
#include "model/reasons/fix.h"

namespace zonal::advise {
namespace {

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

std::string get_topology_noun(std::string_view topology_key) {
  if (is_zone_key(topology_key)) return "zone";
  return topology_key == api::kHostnameLabel ? "node" : std::string(topology_key);
}

template <typename T>
void append_unique(std::vector<T>& list, T item) {
  if (!std::ranges::contains(list, item)) list.push_back(std::move(item));
}

std::vector<Json> get_non_null_items(Json list) {
  return list.decode_list([](Json each) { return each; });
}

class PatchBuilder {
 public:
  PatchBuilder(const FixTarget& fix_target, const WorkloadEdit& edit, Json object)
      : fix_target_(fix_target), edit_(edit), spec_(object["spec"]), pod_(spec_["template"]["spec"]) {}

  FixCandidate build() && {
    edit_replicas();
    edit_affinity();
    edit_spread();
    edit_tolerations();
    edit_strategy();
    spec_edits_.append_range(pod_edits_);
    if (!spec_edits_.empty()) add_patch(fix_target_.object->text, std::move(spec_edits_));
    edit_autoscaler();
    edit_budget();
    if (candidate_.cost.restarts && (fix_target_.object->paused || fix_target_.object->strategy.partition > 0 ||
                                     fix_target_.object->strategy.type == api::UpdateStrategy::Type::kOnDelete)) {
      candidate_.notes.emplace_back(FixReason::kManualRollout);
    }
    return std::move(candidate_);
  }

 private:
  void add_summary_step(FailureReason step) { append_unique(candidate_.summary, std::move(step)); }
  void add_lost_guarantee(FailureReason guarantee) {
    append_unique(candidate_.cost.lost_guarantees, std::move(guarantee));
  }
  void add_patch(std::string_view original, FieldEdits edits) {
    candidate_.patches.push_back(make_object_patch(original, fix_target_.object->meta.ns, std::move(edits)));
  }
  // `path` is relative to the pod spec. An empty `items` deletes the field.
  void set_pod_spec_list(std::vector<std::string_view> path, const std::vector<JsonValue>& items) {
    path.insert(path.begin(), {"spec", "template", "spec"});
    pod_edits_.push_back({std::move(path), items.empty() ? JsonValue(std::nullopt) : make_json_array(items)});
    candidate_.cost.restarts = true;
  }
  [[nodiscard]] int get_new_replica_count() const { return fix_target_.desired + edit_.added_replicas; }

  void edit_replicas() {
    const int added = edit_.added_replicas;
    if (added == 0) return;
    add_summary_step(
        {FixReason::kRaiseReplicas, fix_target_.autoscaler != nullptr, fix_target_.desired, get_new_replica_count()});
    // If the manifest omits `replicas` in favour of an autoscaler, keep it omitted.
    if (fix_target_.object->replicas || !fix_target_.autoscaler)
      spec_edits_.push_back({{"spec", "replicas"}, get_new_replica_count()});
    FixCost& cost = candidate_.cost;
    cost.pods = added;
    cost.millicores = added * static_cast<std::int64_t>(fix_target_.requests[0]);
    cost.bytes = added * static_cast<std::int64_t>(fix_target_.requests[1]);
    cost.disks = added * static_cast<int>(fix_target_.object->claim_templates.size());
    if (cost.disks > 0) {
      candidate_.notes.emplace_back(FixReason::kNewDiskEmpty);
    } else if (fix_target_.desired == 1) {
      candidate_.notes.emplace_back(FixReason::kNeedsConcurrentReplicas);
    }
  }

  void edit_autoscaler() {
    if (!fix_target_.autoscaler) return;
    if (edit_.added_replicas == 0) {
      if (fix_target_.autoscaler->min_replicas >= get_new_replica_count()) return;
      candidate_.notes.push_back(
          {FixReason::kAutoscalerMayScaleDown, get_new_replica_count(), fix_target_.autoscaler->min_replicas});
      return;
    }
    FieldEdits edits{{{"spec", "minReplicas"}, get_new_replica_count()}};
    if (fix_target_.autoscaler->max_replicas < get_new_replica_count()) {
      edits.push_back({{"spec", "maxReplicas"}, get_new_replica_count()});
    }
    add_patch(fix_target_.autoscaler->text, std::move(edits));
  }

  void edit_budget() {
    if (!edit_.relaxes_budget || !fix_target_.budget) return;
    add_summary_step({FixReason::kRelaxBudget, fix_target_.budget->meta.name});
    add_lost_guarantee(FixReason::kLosesEvictionBlock);
    add_patch(fix_target_.budget->text, {{{"spec", "minAvailable"}, std::nullopt}, {{"spec", "maxUnavailable"}, 1}});
  }

  void edit_strategy() {
    if (!edit_.allows_one_unavailable) return;
    add_summary_step(FixReason::kAllowOneUnavailable);
    add_lost_guarantee(FixReason::kLosesRolloutCapacity);
    spec_edits_.push_back({{"spec", "strategy", "rollingUpdate", "maxUnavailable"}, 1});
  }

  // Moves the required terms of `field` that `is_relaxed` accepts to the preferred list.
  template <typename Predicate>
  void relax_terms(std::string_view field, const api::PodAffinity& decoded, const Predicate& is_relaxed) {
    const Json rules = pod_["affinity"][field];
    const std::vector<Json> terms = get_non_null_items(rules[kRequired]);
    std::vector<JsonValue> required;
    std::vector<JsonValue> preferred = rules[kPreferred].decode_list([](Json each) { return JsonValue(each); });
    for (const auto& [term, json] : std::views::zip(decoded.required, terms)) {
      if (is_relaxed(term)) {
        preferred.push_back(make_json_object({{{"weight"}, 100}, {{"podAffinityTerm"}, json}}));
      } else {
        required.emplace_back(json);
      }
    }
    if (required.size() == terms.size()) return;
    set_pod_spec_list({"affinity", field, kRequired}, required);
    set_pod_spec_list({"affinity", field, kPreferred}, preferred);
  }

  void edit_affinity() {
    relax_terms("podAffinity", fix_target_.get_pod_spec().affinity, [&](const auto& term) {
      if (!edit_.softens_zone_affinity || !fix_target_.is_zone_self_affinity(term)) return false;
      add_summary_step({FixReason::kSoftenAffinity, term.topology_key});
      add_lost_guarantee(FixReason::kLosesColocation);
      return true;
    });
    relax_terms("podAntiAffinity", fix_target_.get_pod_spec().anti_affinity, [&](const auto& term) {
      const bool is_relaxed =
          is_zone_key(term.topology_key) ? edit_.softens_zone_anti_affinity : edit_.softens_other_anti_affinity;
      if (!is_relaxed || !fix_target_.selects_own_pods(term)) return false;
      add_summary_step({FixReason::kSoftenAntiAffinity, term.topology_key});
      add_lost_guarantee({FixReason::kLosesSeparation, get_topology_noun(term.topology_key)});
      return true;
    });
  }

  [[nodiscard]] JsonValue make_own_selector() const {
    if (spec_["selector"] && fix_target_.object->kind != api::WorkloadKind::kReplicationController) {
      return spec_["selector"];
    }
    return make_json_object({{{"matchLabels"}, spec_["template"]["metadata"]["labels"]}});
  }

  [[nodiscard]] JsonValue make_zone_spread() {
    const bool is_hard = edit_.zone_spread == SpreadEdit::kHard;
    add_summary_step(is_hard ? FixReason::kAddHardSpread : FixReason::kAddSoftSpread);
    if (fix_target_.get_pod_spec().spread.empty() && get_new_replica_count() > std::ssize(fix_target_.zones)) {
      candidate_.notes.emplace_back(FixReason::kDisablesDefaultSpread);
    }
    FieldEdits fields{{{"maxSkew"}, 1},
                      {{"topologyKey"}, fix_target_.zone_key},
                      {{"whenUnsatisfiable"}, is_hard ? "DoNotSchedule" : "ScheduleAnyway"}};
    if (is_hard) fields.push_back({{"nodeTaintsPolicy"}, "Honor"});
    fields.push_back({{"labelSelector"}, make_own_selector()});
    if (const std::string_view label = fix_target_.get_revision_label(); !label.empty()) {
      fields.push_back({{"matchLabelKeys"}, make_json_array({label})});
    }
    return make_json_object(fields);
  }

  // Returns the edited constraint, or nullopt if it is unchanged.
  std::optional<JsonValue> edit_constraint(Json json, const api::SpreadConstraint& old) {
    const bool is_zone = is_zone_key(old.topology_key);
    const bool is_set = is_zone && edit_.zone_spread != SpreadEdit::kUnchanged;
    const bool is_hard =
        is_set ? edit_.zone_spread == SpreadEdit::kHard : old.hard && (is_zone || !edit_.softens_other_spread);
    const std::string topology_noun = get_topology_noun(old.topology_key);
    FieldEdits edits;
    const auto set_field = [&](std::string_view field, JsonValue value, FailureReason step) {
      edits.push_back({{field}, std::move(value)});
      add_summary_step(std::move(step));
    };
    if (is_hard && !old.hard) set_field("whenUnsatisfiable", "DoNotSchedule", FixReason::kHardenSpread);
    if (old.hard && !is_hard) {
      set_field("whenUnsatisfiable", "ScheduleAnyway", {FixReason::kSoftenSpread, topology_noun});
      edits.push_back({{"minDomains"}, std::nullopt});
      add_lost_guarantee({FixReason::kLosesHardSpread, topology_noun});
    }
    if (is_set && old.max_skew > 1 && (is_hard || !old.hard)) set_field("maxSkew", 1, FixReason::kLowerMaxSkew);
    const bool selects_itself = old.selector && old.selector->matches(*fix_target_.object->pod.labels);
    if (is_set && !selects_itself) {
      // The old selector is deleted first, because a merge would keep its labels.
      json = constraint_parser_.parse(apply_edits(json, {{{"labelSelector"}, std::nullopt}}).text);
      set_field("labelSelector", make_own_selector(), FixReason::kSelectOwnPods);
    }
    if (is_hard && (is_set || edit_.ignores_dead_nodes)) {
      if (!old.honor_taints) set_field("nodeTaintsPolicy", "Honor", FixReason::kHonorTaints);
      const auto zone_count = std::ssize(fix_target_.zones);
      if (is_zone && old.min_domains > 1 && old.min_domains >= zone_count) {
        if (zone_count > 2) {
          set_field("minDomains", zone_count - 1, {FixReason::kLowerMinDomains, zone_count - 1});
        } else {
          set_field("minDomains", std::nullopt, FixReason::kDropMinDomains);
        }
        add_lost_guarantee({FixReason::kLosesMinDomains, old.min_domains});
      }
    }
    const std::string_view label = fix_target_.get_revision_label();
    if ((is_set || (edit_.counts_own_revision && (is_hard || is_zone))) && !label.empty() &&
        (selects_itself || is_set) && !std::ranges::contains(old.match_label_keys, label)) {
      std::vector<JsonValue> keys(old.match_label_keys.begin(), old.match_label_keys.end());
      keys.emplace_back(label);
      set_field("matchLabelKeys", make_json_array(keys), FixReason::kMatchRevision);
    }
    if (edits.empty()) return std::nullopt;
    return apply_edits(json, edits);
  }

  void edit_spread() {
    const std::vector<api::SpreadConstraint>& old = fix_target_.get_pod_spec().spread;
    const std::vector<Json> manifest_items = get_non_null_items(pod_["topologySpreadConstraints"]);
    std::vector<JsonValue> constraints;
    // The API server rejects two constraints with the same topologyKey and whenUnsatisfiable.
    std::vector<std::pair<std::string_view, bool>> kinds;
    bool is_changed = false;
    for (const auto& [json, decoded] : std::views::zip(manifest_items, old)) {
      const std::optional<JsonValue> edited = edit_constraint(json, decoded);
      is_changed = is_changed || edited.has_value();
      const Json constraint = edited ? constraint_parser_.parse(edited->text) : json;
      const std::pair<std::string_view, bool> kind(decoded.topology_key,
                                                   constraint["whenUnsatisfiable"].get_view() == "ScheduleAnyway");
      if (std::ranges::contains(kinds, kind)) continue;
      kinds.push_back(kind);
      constraints.emplace_back(constraint);
    }
    if (edit_.zone_spread != SpreadEdit::kUnchanged &&
        std::ranges::none_of(old, is_zone_key, &api::SpreadConstraint::topology_key)) {
      constraints.push_back(make_zone_spread());
      is_changed = true;
    }
    if (!is_changed) return;
    set_pod_spec_list({"topologySpreadConstraints"}, constraints);
    if (!fix_target_.object->claim_templates.empty() && edit_.zone_spread != SpreadEdit::kUnchanged) {
      candidate_.notes.emplace_back(FixReason::kSpreadMovesNoDisk);
    }
  }

  void edit_tolerations() {
    if (edit_.toleration_seconds == 0) return;
    const std::vector<Json> manifest_items = get_non_null_items(pod_["tolerations"]);
    std::vector<JsonValue> tolerations;
    for (const auto& [json, decoded] : std::views::zip(manifest_items, fix_target_.get_pod_spec().tolerations)) {
      if (!tolerates_dead_nodes(decoded)) append_unique(tolerations, JsonValue(json));
      if (!decoded.key.empty()) continue;
      // A toleration for all taints would also allow the replacements onto the dead nodes.
      add_lost_guarantee(FixReason::kLosesWildcardToleration);
      for (const api::Taint& taint : fix_target_.taints) {
        FieldEdits fields{{{"key"}, taint.key}, {{"operator"}, "Exists"}};
        if (json["effect"]) fields.push_back({{"effect"}, json["effect"]});
        append_unique(tolerations, make_json_object(fields));
      }
    }
    tolerations.push_back(make_json_object({{{"key"}, api::kUnreachableTaint},
                                            {{"operator"}, "Exists"},
                                            {{"effect"}, "NoExecute"},
                                            {{"tolerationSeconds"}, edit_.toleration_seconds}}));
    const Time timeout = std::chrono::seconds(edit_.toleration_seconds);
    add_summary_step({FixReason::kShortenToleration, timeout});
    add_lost_guarantee({FixReason::kLosesPartitionTolerance, timeout});
    set_pod_spec_list({"tolerations"}, tolerations);
  }

  const FixTarget& fix_target_;
  const WorkloadEdit& edit_;
  Json spec_;
  Json pod_;
  JsonParser constraint_parser_;
  FieldEdits spec_edits_;
  FieldEdits pod_edits_;  // Separate, so that the pod template comes last in the patch.
  FixCandidate candidate_;
};

}  // namespace

FixCandidate build_fix_candidate(const FixTarget& fix_target, const WorkloadEdit& edit) {
  thread_local JsonParser parser;
  return PatchBuilder(fix_target, edit, parser.parse(fix_target.object->text)).build();
}

}  // namespace zonal::advise
