#include "simulate/admission/admission.h"

#include "model/reasons/control_plane.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/controller_state.h"

namespace zonal::simulate {
namespace {

using api::Container;
using api::PodSpec;
using cluster::Controller;

void add_daemon_tolerations(PodSpec& spec) {
  const auto add_toleration = [&spec](std::string_view condition, api::Effect effect) {
    const api::Toleration toleration{
        .key = std::string("node.kubernetes.io/").append(condition), .any_value = true, .effect = effect};
    const auto existing = std::ranges::find_if(spec.tolerations, [&](const api::Toleration& each) {
      return each.key == toleration.key && each.effect == effect && each.any_value;
    });
    (existing == spec.tolerations.end() ? spec.tolerations.emplace_back() : *existing) = toleration;
  };
  for (const char* condition : {"not-ready", "unreachable"}) add_toleration(condition, api::Effect::kNoExecute);
  for (const char* condition : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    add_toleration(condition, api::Effect::kNoSchedule);
  }
  if (spec.host_network) add_toleration("network-unavailable", api::Effect::kNoSchedule);
}

void copy_container_mutations(std::vector<Container>& target, const std::vector<Container>& template_containers,
                              const std::vector<Container>& live) {
  for (const Container& live_container : live) {
    const auto template_container = std::ranges::find(template_containers, live_container.name, &Container::name);
    const auto target_container = std::ranges::find(target, live_container.name, &Container::name);
    if (target_container == target.end()) {
      if (template_container == template_containers.end()) target.emplace_back(live_container).resized_to.reset();
    } else if (template_container != template_containers.end() &&
               target_container->requests == template_container->requests && !live_container.requests.empty()) {
      // A LimitRange or a vertical autoscaler changed the resources of the live container.
      target_container->requests = live_container.requests;
      target_container->limits = live_container.limits;
    }
  }
}

// Adds to `target` the fields that `live` has and its template, `pod_template`, lacks.
void copy_admission_mutations(PodSpec& target, const PodSpec& pod_template, const PodSpec& live) {
  copy_container_mutations(target.containers, pod_template.containers, live.containers);
  copy_container_mutations(target.init_containers, pod_template.init_containers, live.init_containers);
  for (const api::Toleration& each : live.tolerations) {
    const auto is_same_taint = [&](const api::Toleration& other) {
      return other.key == each.key && other.effect == each.effect;
    };
    if (std::ranges::none_of(pod_template.tolerations, is_same_taint) &&
        std::ranges::none_of(target.tolerations, is_same_taint)) {
      target.tolerations.push_back(each);
    }
  }
  for (const auto& [key, value] : live.node_selector) {
    if (!pod_template.node_selector.has(key) && !target.node_selector.has(key)) target.node_selector.set(key, value);
  }
  const auto copy_unset_fields = [&](auto... fields) {
    static const PodSpec unset;
    ((pod_template.*fields == unset.*fields && target.*fields == unset.*fields ? void(target.*fields = live.*fields)
                                                                               : void()),
     ...);
  };
  if (target.priority_class == pod_template.priority_class) {
    copy_unset_fields(&PodSpec::priority, &PodSpec::never_preempts, &PodSpec::priority_class);
  }
  copy_unset_fields(&PodSpec::node_affinity, &PodSpec::affinity, &PodSpec::anti_affinity, &PodSpec::spread,
                    &PodSpec::overhead, &PodSpec::scheduler_name, &PodSpec::service_account);
}

// Removes the matchLabelKeys requirements from the selectors: rules copied from a live pod contain that pod's label
// values.
void remove_match_label_keys(PodSpec& spec) {
  const auto remove_keys = [](std::optional<api::Selector>& selector, const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      if (selector)
        std::erase_if(selector->requirements, [&](const api::Requirement& each) { return each.key == key; });
    }
  };
  for (api::SpreadConstraint& each : spec.spread) remove_keys(each.selector, each.match_label_keys);
  for (api::PodAffinity* affinity : {&spec.affinity, &spec.anti_affinity}) {
    for (auto* terms : {&affinity->required, &affinity->preferred}) {
      for (api::AffinityTerm& term : *terms) remove_keys(term.selector, term.match_label_keys);
    }
  }
}

// Returns the proxy container with Istio's default requests and limits; `annotations` can override the requests.
Container make_istio_proxy(const api::Labels& annotations) {
  const auto parse_request = [&](std::string_view key, api::Quantity fallback) {
    return api::Quantity::parse(annotations.get(key)).value_or(fallback);
  };
  Container proxy{.name = "istio-proxy"};
  proxy.requests[api::kCpu] = parse_request("sidecar.istio.io/proxyCPU", {100});
  proxy.requests[api::kMemory] = parse_request("sidecar.istio.io/proxyMemory", api::Quantity::from_units(128 << 20));
  proxy.limits[api::kCpu] = api::Quantity::from_units(2);
  proxy.limits[api::kMemory] = api::Quantity::from_units(1 << 30);
  return proxy;
}

api::Labels make_pod_labels(const cluster::RevisionTemplate& revision, const WorkloadModel& workload_model) {
  api::Labels labels = *revision.pod.labels;
  if (workload_model.sample_pod != nullptr) {
    for (const auto& [key, value] : *workload_model.sample_pod->meta.labels) {
      if (!workload_model.sample_template_labels->has(key) && !labels.has(key)) labels.set(key, value);
    }
  }
  for (const auto& [key, value] : revision.revision_labels) labels.set(key, value);
  labels.erase(kPodNameLabel);
  labels.erase(kPodIndexLabel);
  return labels;
}

}  // namespace

std::optional<FailureReason> check_anti_affinity_limit(const PodSpec& spec) {
  for (const api::AffinityTerm& term : spec.anti_affinity.required) {
    if (term.topology_key == api::kHostnameLabel) continue;
    return FailureReason(ControlPlaneReason::kAntiAffinityLimited, term.topology_key);
  }
  return {};
}

bool should_inject_sidecar(const ClusterModel& model, const Cluster& cluster, PodSetId set) {
  const WorkloadId workload = cluster[set].workload;
  const api::PodTemplate& pod = cluster[set].revision_template->pod;
  const cluster::NamespaceId ns = cluster.labels().find_namespace(cluster[workload].identity->ns);
  if (model.workload_models[workload].sample_pod != nullptr || pod.spec->host_network || !valid(ns) ||
      std::ranges::count(pod.spec->containers, "istio-proxy", &Container::name) > 0) {
    return false;
  }
  constexpr std::string_view kInject = "sidecar.istio.io/inject";
  const api::Labels& namespace_labels = cluster.labels().get_labels(ns);
  if (pod.labels->get(kInject) == "false" || pod.annotations.get(kInject) == "false" ||
      namespace_labels.get("istio-injection") == "disabled") {
    return false;
  }
  return namespace_labels.get("istio-injection") == "enabled" || namespace_labels.has("istio.io/rev") ||
         pod.labels->get(kInject) == "true";
}

void admit_template(const ClusterModel& model, Cluster& cluster, PodSetId set) {
  cluster::PodSet row = cluster[set];
  const cluster::Workload& workload = cluster[row.workload];
  if (!is_built_in(workload.controller)) return;
  const WorkloadModel& workload_model = model.workload_models[row.workload];
  const cluster::NamespaceId ns = cluster.labels().intern_namespace(workload.identity->ns);
  const api::SharedLabels labels = api::share_labels(make_pod_labels(*row.revision_template, workload_model));

  PodSpec spec = *row.revision_template->pod.spec;
  if (workload.controller == Controller::kDaemonSet) add_daemon_tolerations(spec);
  if (workload_model.sample_pod != nullptr)
    copy_admission_mutations(spec, *workload_model.sample_template, *workload_model.sample_pod->spec);
  if (should_inject_sidecar(model, cluster, set))
    spec.containers.push_back(make_istio_proxy(row.revision_template->pod.annotations));
  remove_match_label_keys(spec);
  spec = model.admission.admit(std::move(spec), workload.identity->ns, *labels);

  // Reuse an equal spec, so that the scheduler's compiled data for it is shared.
  api::SharedSpec shared_spec = workload_model.sample_pod != nullptr ? workload_model.sample_pod->spec : nullptr;
  for (const PodSetId other : workload.sets) {
    if (valid(cluster[other].spec_id) && (!shared_spec || *shared_spec != spec))
      shared_spec = cluster[cluster[other].spec_id].spec;
  }
  if (!shared_spec || *shared_spec != spec) shared_spec = std::make_shared<PodSpec>(std::move(spec));
  row.spec_id = cluster.intern_pod_spec(ns, shared_spec);
  row.labels = cluster.labels().intern(ns, labels);
  cluster.set_pod_set(set, std::move(row));
}

std::optional<FailureReason> check_admission(const ClusterModel& model, const ControllerState& state,
                                             const Cluster& cluster, const cluster::Pod& pod) {
  const cluster::CompiledPodSpec& compiled_spec = cluster[pod.spec_id];
  for (std::size_t i = 0; i < model.webhooks.size(); ++i) {
    const Webhook& webhook = model.webhooks[i];
    // A webhook that has never had a ready backend is still being installed, and the pods that it rejects meanwhile are
    // retried.
    if (state.webhook_has_served[i] && !webhook.has_ready_backend(cluster) && webhook.matches_pod(cluster, pod)) {
      return FailureReason(ControlPlaneReason::kWebhookDown, webhook.name, webhook.service);
    }
  }
  if (model.options.limits_anti_affinity) {
    if (auto reason = check_anti_affinity_limit(*compiled_spec.spec)) return reason;
  }
  return model.quotas.check_pod(compiled_spec, state);
}

}  // namespace zonal::simulate
