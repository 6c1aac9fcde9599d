#include "simulate/simulated_cluster.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/string_format.h"
#include "cluster/load.h"
#include "cluster/owners.h"
#include "simulate/admission/admission.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/operators.h"
#include "simulate/simulation.h"
#include "simulate/synthetic/synthetic_cluster.h"

namespace zonal::simulate {
namespace {

using cluster::Controller;
using cluster::Pod;
using cluster::Workload;

WorkloadRule merge_workload_rules(const ObjectRef& identity, const std::vector<WorkloadRule>& rules) {
  WorkloadRule merged;
  for (const WorkloadRule& rule : rules) {
    if (!matches_workload_pattern(rule.match, identity.kind, identity.ns, identity.name)) continue;
    if (rule.min_ready || rule.quorum)
      std::tie(merged.min_ready, merged.quorum) = std::tie(rule.min_ready, rule.quorum);
    if (!rule.group.empty()) merged.group = rule.group;
    if (rule.start_up) merged.start_up = rule.start_up;
    if (rule.forbidden_edits) merged.forbidden_edits = rule.forbidden_edits;
  }
  return merged;
}

bool lacks_storage(const Cluster& cluster, const Pod& pod) {
  return std::ranges::any_of(cluster.storage()[pod.claims], [&](cluster::ClaimId id) {
    const cluster::Claim& claim = cluster.storage()[id];
    return !claim.object || (valid(claim.volume) && !cluster.storage()[claim.volume].object);
  });
}

void analyze_pods(const Cluster& cluster, WorkloadId id, ClusterModel& model) {
  WorkloadModel& workload_model = model.workload_models[id];
  const api::Workload& object = *cluster[id].object;
  for (const PodSetId set : cluster[id].sets) {
    if (cluster.get_pod_set_members(set).empty()) continue;
    const api::PodTemplate* pod_template = &cluster[set].revision_template->pod;
    workload_model.sample_pod = cluster[cluster.get_pod_set_members(set).front()].source;
    // A template that was inferred from the pod already contains the admission mutations, so use the workload's
    // template.
    if (pod_template->spec == workload_model.sample_pod->spec)
      pod_template = object.replaced_template ? &*object.replaced_template : &object.pod;
    workload_model.sample_template = pod_template->spec;
    workload_model.sample_template_labels = pod_template->labels;

    const bool none_ready = cluster.get_replica_counts(set).ready == 0;
    for (const PodId each : cluster.get_pod_set_members(set)) {
      const Pod& pod = cluster[each];
      if (!pod.is_bound()) continue;
      workload_model.storage_missing = workload_model.storage_missing || lacks_storage(cluster, pod);
      if (none_ready && !pod.lost && !pod.terminating && pod.source->phase == api::Phase::kRunning) {
        model.never_becomes_ready[to_index(set)] = true;
      }
    }
  }
}

void analyze_workloads(Cluster& cluster, ClusterModel& model) {
  model.workload_models.resize(cluster.workloads().size());
  model.never_becomes_ready.resize(cluster.get_pod_set_count());
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    if (cluster[id].controller == Controller::kUnknown) {
      Workload workload = cluster[id];
      workload.controller = resolve_operator_controller(workload, model.options.owners);
      cluster.set_workload(id, std::move(workload));
    }
    if (cluster[id].controller == Controller::kDaemonSet) model.daemon_sets.push_back(id);
    model.workload_models[id].rule = merge_workload_rules(*cluster[id].identity, model.options.workloads);
    analyze_pods(cluster, id, model);
    for (const PodSetId set : cluster[id].sets) admit_template(model, cluster, set);
  }
}

ControllerState make_initial_controller_state(const Cluster& cluster, const ClusterModel& model) {
  const cluster::Nodes& nodes = cluster.nodes();
  ControllerState state{.now = latest_time(cluster), .lost_nodes = nodes.present() - nodes.alive()};
  nodes.present().for_each([&](NodeId id) { state.update_zone_counts(*nodes[id].object, 1, nodes[id].ready ? 1 : 0); });
  for (const PodId id : cluster.pod_ids()) {
    const Pod& pod = cluster[id];
    if (pod.exists() && (!pod.is_bound() || (pod.terminating && !pod.lost))) state.unprocessed_pods.push_back(id);
  }
  for (const Webhook& webhook : model.webhooks) state.webhook_has_served.push_back(webhook.has_ready_backend(cluster));
  return state;
}

std::string_view resolve_kind_alias(std::string_view alias) {
  constexpr std::pair<std::string_view, std::string_view> kShortNames[] = {{"deploy", "Deployment"},
                                                                           {"deployments", "Deployment"},
                                                                           {"sts", "StatefulSet"},
                                                                           {"statefulsets", "StatefulSet"},
                                                                           {"ds", "DaemonSet"},
                                                                           {"daemonsets", "DaemonSet"},
                                                                           {"rs", "ReplicaSet"},
                                                                           {"replicasets", "ReplicaSet"},
                                                                           {"jobs", "Job"},
                                                                           {"rc", "ReplicationController"},
                                                                           {"po", "Pod"},
                                                                           {"pods", "Pod"}};
  const auto* found =
      std::ranges::find(kShortNames, alias.substr(0, alias.find('.')), [](auto each) { return each.first; });
  return found == std::end(kShortNames) ? alias.substr(0, alias.find('.')) : found->second;
}

std::string format_workload_list(const Cluster& cluster, std::span<const WorkloadId> workloads) {
  std::vector<std::string> keys;
  for (const WorkloadId id : workloads) keys.push_back(cluster[id].identity->get_key());
  return format_list(keys, 8);
}

}  // namespace

bool ClusterModel::is_forbidden(std::string_view kind) const {
  return std::ranges::any_of(objects.all<api::Provenance>(), [kind](const auto& provenance) {
    return std::ranges::contains(provenance->forbidden_kinds, kind);
  });
}

SimulatedCluster::SimulatedCluster(api::Objects objects, SimulationOptions options) {
  auto model =
      std::make_shared<ClusterModel>(ClusterModel{.objects = std::move(objects), .options = std::move(options)});
  // Helm tests and other hooks are assumed to have completed.
  std::erase_if(model->objects.all<api::Pod>(),
                [](const auto& pod) { return !pod->meta.is_stored() && pod->meta.annotations.has("helm.sh/hook"); });
  if (model->objects.all<api::Node>().empty())
    model->synthetic_description = generate_synthetic_cluster(model->objects, model->options.synthetic_cluster);
  model->admission = api::Admission(model->objects);
  cluster_ = cluster::load(model->objects);
  model->loaded_node_count = cluster_.nodes().get_slot_count();
  analyze_workloads(cluster_, *model);
  model->availability_policies = AvailabilityPolicyIndex(cluster_, *model);
  model->webhooks = find_webhooks(*model, cluster_);
  model->quotas = QuotaAdmission(model->objects, cluster_);
  model->node_groups = find_node_groups(*model, cluster_);

  controller_state_ = std::make_shared<const ControllerState>(make_initial_controller_state(cluster_, *model));
  const schedule::Options scheduler_options = schedule::options_from(model->objects);
  model->schedulers = {
      {std::string(api::kDefaultScheduler), ""}, {"gke.io/optimize-utilization-scheduler", ""}, {"zonal", ""}};
  for (const api::Profile& profile : scheduler_options.profiles) {
    model->schedulers[profile.scheduler_name] = profile.foreign_plugins.empty() ? "" : profile.foreign_plugins.front();
  }
  scheduler_ = std::make_unique<schedule::Scheduler>(cluster_, scheduler_options);
  model_ = std::move(model);
  cluster_.mark();  // After the first mark, pod ids are never reused, so a timer cannot refer to the wrong pod.
}

SimulatedCluster::SimulatedCluster(const SimulatedCluster& other)
    : model_(other.model_),
      cluster_(other.cluster_),
      scheduler_(std::make_unique<schedule::Scheduler>(cluster_, *other.scheduler_)),
      controller_state_(other.controller_state_) {}

SimulatedCluster::~SimulatedCluster() = default;

const api::Objects& SimulatedCluster::get_objects() const { return model_->objects; }
const SimulationOptions& SimulatedCluster::get_options() const { return model_->options; }
const std::string& SimulatedCluster::get_synthetic_description() const { return model_->synthetic_description; }
const NodeSet& SimulatedCluster::get_lost_nodes() const { return controller_state_->lost_nodes; }

void SimulatedCluster::stabilize(std::uint64_t seed) {
  Simulation simulation(*this, seed);
  simulation.resync_all_workloads();
  simulation.run();
  simulation.commit();
}

void SimulatedCluster::edit_workload(WorkloadId workload, api::Workload object) {
  Workload row = cluster_[workload];
  const bool is_new_revision = !is_same_template(row.object->pod, object.pod);
  if (object.replicas != row.object->replicas) row.desired = object.replicas.value_or(row.desired);
  row.object = std::make_shared<const api::Workload>(std::move(object));
  cluster_.set_workload(workload, std::move(row));
  if (is_new_revision) restart_workload(workload);
}

void SimulatedCluster::restart_workload(WorkloadId workload) {
  const std::size_t generation = cluster_[workload].sets.size();
  admit_template(*model_, cluster_, cluster_.add_pod_set(make_revision_pod_set(cluster_, workload, generation)));
}

void SimulatedCluster::roll_back(const Mark& to) {
  cluster_.roll_back(to.cluster);
  controller_state_ = to.state;
}

std::string SimulatedCluster::get_pending_message(PodId pod) {
  const api::PodSpec& spec = *cluster_.get_pod_spec(pod).spec;
  if (is_scheduling_simulated(*this, pod)) return scheduler_->message(pod);
  return spec.gated ? "Scheduling is blocked due to non-empty scheduling gates"
                    : fmt::format("Left to the scheduler {}", spec.scheduler_name);
}

bool SimulatedCluster::is_synthetic() const { return !model_->synthetic_description.empty(); }

std::optional<FailureReason> SimulatedCluster::get_admission_failure(WorkloadId workload) const {
  const auto found = controller_state_->admission_failures.find(workload);
  return found == controller_state_->admission_failures.end() ? std::nullopt : std::optional(found->second.reason);
}

std::vector<WorkloadId> SimulatedCluster::find_matching_workloads(std::string_view name, std::string_view ns) const {
  // In a two-part `name`, the first part is a kind or a namespace.
  const std::size_t slash = std::min(name.find('/'), name.size());
  const std::string_view kind = resolve_kind_alias(name.substr(0, slash));
  const std::string as_kind =
      fmt::format("{}{}{}", kind, std::ranges::count(name, '/') == 1 ? "/*" : "", name.substr(slash));
  std::vector<WorkloadId> found;
  for (const WorkloadId id : cluster_.workloads().get_ids()) {
    const ObjectRef& each = *cluster_[id].identity;
    if (!ns.empty() && each.ns != ns) continue;
    if (matches_workload_pattern(name, each.kind, each.ns, each.name) ||
        (slash < name.size() && matches_workload_pattern(as_kind, each.kind, each.ns, each.name))) {
      found.push_back(id);
    }
  }
  return found;
}

std::string SimulatedCluster::format_no_match_error(std::string_view name, std::string_view ns) const {
  const std::vector<WorkloadId> all = find_matching_workloads("*", ns);
  return fmt::format("no workload is named \"{}\"; there are {}", name,
                     all.empty() ? "none" : format_workload_list(cluster_, all));
}

WorkloadId SimulatedCluster::find_workload(std::string_view name, std::string_view ns) const {
  const std::vector<WorkloadId> found = find_matching_workloads(name, ns);
  if (found.size() == 1) return found.front();
  throw api::InputError(found.empty() ? format_no_match_error(name, ns)
                                      : fmt::format("\"{}\" could be {}", name, format_workload_list(cluster_, found)));
}

}  // namespace zonal::simulate
