// Decodes pods and templates, and applies the API server's pod defaults. This file processes nearly all of a snapshot's
// bytes, so it visits fields in one pass and reuses the decoded spec of an earlier replica.
#include <fmt/core.h>

#include <algorithm>

#include "api/decode/internal.h"
#include "api/decode/placement.h"

namespace zonal::api {
namespace {

void decode_host_ports(Json ports, bool host_network, Container& container) {
  for (const Json each : ports.get_items()) {
    HostPort port{.port = each["hostPort"].get_int32()};
    if (port.port == 0 && host_network) port.port = each["containerPort"].get_int32();
    if (port.port <= 0) continue;
    if (!each["protocol"].get_view().empty()) port.protocol = each["protocol"].get_view();
    if (each["hostIP"].get_view() != "0.0.0.0") port.ip = each["hostIP"].get_view();
    container.host_ports.push_back(std::move(port));
  }
}

std::vector<Container> decode_containers(Json list, bool host_network) {
  return list.decode_list([host_network](Json json) {
    Container container;
    for (const auto [key, value] : json.get_fields()) {
      if (key == "name") {
        container.name = value.get_view();
      } else if (key == "image") {
        container.image = value.get_view();
      } else if (key == "resources") {
        container.requests = decode_resources(value["requests"]);
        container.limits = decode_resources(value["limits"]);
        container.requests.apply_defaults(container.limits);
      } else if (key == "ports") {
        decode_host_ports(value, host_network, container);
      } else if (key == "restartPolicy") {
        container.sidecar = value.get_view() == "Always";
      }
    }
    return container;
  });
}

std::vector<std::string> decode_claim_names(Json volumes) {
  std::vector<std::string> names;
  for (const Json volume : volumes.get_items()) {
    const Json source = volume["persistentVolumeClaim"];
    if (source.is_object()) names.push_back(source["claimName"].get_string());
  }
  return names;
}

void decode_volumes(Json volumes, PodSpec& spec) {
  for (const Json volume : volumes.get_items()) {
    for (const auto [source, value] : volume.get_fields()) {
      if (!value.is_object()) continue;
      if (source == "ephemeral") {
        spec.ephemeral_claims.push_back(
            {volume["name"].get_string(), decode_claim_spec(value["volumeClaimTemplate"]["spec"])});
      } else if (auto disk = decode_in_tree_disk(source, value)) {
        spec.disks.push_back(std::move(*disk));
      }
    }
  }
}

// With pod-level limits, a missing pod-level request defaults to the containers' total if they request the resource,
// otherwise to the limit.
void decode_pod_level_resources(Json resources, PodSpec& spec) {
  Resources requests = decode_resources(resources["requests"]);
  if (const Resources limits = decode_resources(resources["limits"]); !limits.empty()) {
    PodSpec containers_only{.containers = spec.containers, .init_containers = spec.init_containers};
    for (const auto& [name, quantity] : compute_total_requests(containers_only)) {
      if ((name == kCpu || name == kMemory) && requests.find(name) == nullptr) requests[name] = quantity;
    }
    requests.apply_defaults(limits);
  }
  for (const auto& [name, quantity] : requests) {
    if (name == kCpu || name == kMemory || name.starts_with("hugepages-")) spec.pod_requests[name] = quantity;
  }
}

void decode_spread_list(Json list, PodSpec& spec) {
  spec.spread = list.decode_list([&](Json each) { return decode_spread(each, spec.rejected); });
  for (auto each = spec.spread.begin(); each != spec.spread.end(); ++each) {
    const auto is_duplicate = [&](const SpreadConstraint& other) {
      return other.topology_key == each->topology_key && other.hard == each->hard;
    };
    if (std::any_of(spec.spread.begin(), each, is_duplicate)) {
      spec.rejected.push_back(fmt::format("{}[{}]: repeats an earlier topologyKey and whenUnsatisfiable",
                                          list.compute_path(), each - spec.spread.begin()));
    }
  }
}

void decode_affinity(Json affinity, PodSpec& spec) {
  for (const auto [key, value] : affinity.get_fields()) {
    if (key == "nodeAffinity") {
      spec.node_affinity = decode_node_affinity(value, spec.rejected);
    } else if (key == "podAffinity") {
      spec.affinity = decode_pod_affinity(value, spec.rejected);
    } else if (key == "podAntiAffinity") {
      spec.anti_affinity = decode_pod_affinity(value, spec.rejected);
    } else {
      spec.rejected.push_back(value.compute_path() + ": unknown field");
    }
  }
}

// The fields of a pod spec whose values can differ between replicas.
struct PerReplicaFields {
  explicit PerReplicaFields(Json spec) {
    for (const auto [key, value] : spec.get_fields()) {
      if (key == "affinity") affinity = value;
      if (key == "containers") containers = value;
      if (key == "initContainers") init_containers = value;
      if (key == "nodeName") node = value;
      if (key == "volumes") volumes = value;
    }
  }

  Json affinity;
  Json containers;
  Json init_containers;
  Json node;
  Json volumes;
};

PodSpec decode_spec(Json json, const PerReplicaFields& per_replica) {
  PodSpec spec;
  Json pod_level;
  for (const auto [key, value] : json.get_fields()) {
    if (key == "resources") {
      pod_level = value;
    } else if (key == "tolerations") {
      spec.tolerations = value.decode_list(decode_toleration);
    } else if (key == "topologySpreadConstraints") {
      decode_spread_list(value, spec);
    } else if (key == "nodeSelector") {
      spec.node_selector = decode_labels(value);
    } else if (key == "priority") {
      spec.priority = value.get_optional_int32();
    } else if (key == "priorityClassName") {
      spec.priority_class = value.get_view();
    } else if (key == "preemptionPolicy") {
      spec.never_preempts = decode_choice(value, {"PreemptLowerPriority", "Never"}) == 1;
    } else if (key == "schedulerName") {
      if (!value.get_view().empty()) spec.scheduler_name = value.get_view();
    } else if (key == "serviceAccountName") {
      spec.service_account = value.get_view();
    } else if (key == "terminationGracePeriodSeconds") {
      spec.grace_seconds = value.get_int64(spec.grace_seconds);
    } else if (key == "runtimeClassName") {
      spec.runtime_class = value.get_view();
    } else if (key == "overhead") {
      spec.overhead = decode_resources(value);
    } else if (key == "hostNetwork") {
      spec.host_network = value.get_bool();
    } else if (key == "schedulingGates") {
      spec.gated = !value.get_items().empty();
    } else if (key == "resourceClaims") {
      spec.uses_resource_claims = !value.get_items().empty();
    }
  }
  decode_affinity(per_replica.affinity, spec);
  spec.containers = decode_containers(per_replica.containers, spec.host_network);
  spec.init_containers = decode_containers(per_replica.init_containers, spec.host_network);
  decode_volumes(per_replica.volumes, spec);
  if (pod_level) decode_pod_level_resources(pod_level, spec);
  return spec;
}

Json get_single_item(Json list) {
  auto items = list.get_items();
  if (items.empty()) return {};
  const Json first = *items;
  ++items;
  return items.empty() ? first : Json();
}

// Returns the node name if the `required` affinity consists only of a match on that name. Removing this affinity from
// the spec lets all pods of a DaemonSet share one PodSpec.
std::string_view find_pinned_node(Json required) {
  const Json term = get_single_item(required["nodeSelectorTerms"]);
  const Json field = get_single_item(term["matchFields"]);
  const bool is_pinned = field["key"].get_view() == "metadata.name" && field["operator"].get_view() == "In" &&
                         term["matchExpressions"].get_items().empty();
  return is_pinned ? get_single_item(field["values"]).get_view() : std::string_view();
}

// The resources that a node has allocated to a pod's containers. After an in-place resize they can differ from the
// requests.
struct AllocatedResources {
  struct ContainerAllocation {
    bool is_init = false;
    Json name;
    Json resources;
    Json allocated;
  };
  std::vector<ContainerAllocation> containers;
  bool resize_infeasible = false;
};

void apply_resizes(const AllocatedResources& allocations, PodSpec& spec) {
  for (const auto& [is_init, name, resources, allocated] : allocations.containers) {
    std::vector<Container>& containers = is_init ? spec.init_containers : spec.containers;
    const auto container = std::ranges::find(containers, name.get_view(), &Container::name);
    if (container == containers.end() || (is_init && !container->sidecar)) continue;
    Resources effective = decode_resources(resources["requests"]);
    effective.merge_max(decode_resources(allocated));
    if (!allocations.resize_infeasible) effective.merge_max(container->requests);
    if (effective != container->requests) container->resized_to = std::move(effective);
  }
}

void decode_container_statuses(Json statuses, bool is_init, AllocatedResources& allocations, Pod& pod) {
  for (const Json status : statuses.get_items()) {
    AllocatedResources::ContainerAllocation allocation{.is_init = is_init};
    for (const auto [key, value] : status.get_fields()) {
      if (key == "name") allocation.name = value;
      if (key == "resources") allocation.resources = value;
      if (key == "allocatedResources") allocation.allocated = value;
      if (key == "restartCount") pod.restarts = std::max(pod.restarts, value.get_int32());
    }
    if (allocation.resources) allocations.containers.push_back(allocation);
  }
}

AllocatedResources decode_status(Json status, Pod& pod) {
  AllocatedResources allocations;
  Json conditions;
  Json statuses;
  Json init_statuses;
  pod.phase = pod.node.empty() ? Phase::kPending : Phase::kRunning;
  for (const auto [key, value] : status.get_fields()) {
    if (key == "conditions") conditions = value;
    if (key == "containerStatuses") statuses = value;
    if (key == "initContainerStatuses") init_statuses = value;
    if (key == "podIP") pod.ip = value.get_view();
    if (key == "startTime") pod.started = decode_time(value);
    if (key == "nominatedNodeName") pod.nominated_node = value.get_view();
    if (key == "phase" && value) {
      pod.phase = static_cast<Phase>(decode_choice(value, {"Pending", "Running", "Succeeded", "Failed", "Unknown"}));
    }
  }
  pod.ready = conditions.get_items().empty() && pod.phase == Phase::kRunning;
  for (const Json condition : conditions.get_items()) {
    const std::string_view type = condition["type"].get_view();
    if (type == "Ready") {
      pod.ready = condition["status"].get_view() == "True";
      pod.ready_since = decode_time(condition["lastTransitionTime"]);
    } else if (type == "PodScheduled" && pod.node.empty()) {
      pod.unschedulable_message = condition["message"].get_view();
    } else if (type == "DisruptionTarget") {
      pod.preempted =
          condition["status"].get_view() == "True" && condition["reason"].get_view() == "PreemptionByScheduler";
    } else if (type == "PodResizePending") {
      allocations.resize_infeasible = condition["reason"].get_view() == "Infeasible";
    }
  }
  decode_container_statuses(statuses, /*is_init=*/false, allocations, pod);
  decode_container_statuses(init_statuses, /*is_init=*/true, allocations, pod);
  return allocations;
}

// Returns a signature of every field that a PodSpec is decoded from. PodSpec must not depend on a field that is
// excluded here.
std::string_view compute_spec_signature(Json spec, const PerReplicaFields& per_replica, bool is_pinned,
                                        const AllocatedResources& allocations) {
  thread_local std::string signature;
  signature = {is_pinned ? '1' : '0', allocations.resize_infeasible ? '1' : '0'};
  spec.append_signature(signature, {"affinity", "containers", "initContainers", "nodeName", "volumes", "hostname"});
  if (is_pinned) {
    per_replica.affinity.append_signature(signature, {"nodeAffinity"});
    per_replica.affinity["nodeAffinity"].append_signature(signature, {kRequired});
  } else {
    per_replica.affinity.append_signature(signature);
  }
  for (const Json list : {per_replica.containers, per_replica.init_containers}) {
    for (const Json container : list.get_items()) container.append_signature(signature, {"volumeMounts", "env"});
    signature += ';';
  }
  for (const Json volume : per_replica.volumes.get_items()) {
    if (volume["ephemeral"]) volume["name"].append_signature(signature);
    volume.append_signature(signature, {"name", "persistentVolumeClaim", "projected"});
  }
  for (const auto& [is_init, name, resources, allocated] : allocations.containers) {
    signature += is_init ? 'I' : 'C';
    for (const Json part : {name, resources, allocated}) part.append_signature(signature);
  }
  return signature;
}

}  // namespace

PodTemplate decode_template(Json pod_template, Pool& pool) {
  const Json metadata = pod_template["metadata"];
  const Json spec = pod_template["spec"];
  const PerReplicaFields per_replica(spec);
  const SharedLabels labels = decode_labels(metadata["labels"], pool);
  PodSpec decoded = decode_spec(spec, per_replica);
  validate_label_keys(spec, *labels, decoded);
  return {.labels = labels,
          .annotations = decode_annotations(metadata["annotations"]),
          .spec = pool.intern_spec(std::move(decoded)),
          .claims = decode_claim_names(per_replica.volumes),
          .node = per_replica.node.get_string()};
}

Object decode_pod(Json object, Meta meta, const DecodeContext& context) {
  const Json json = object["spec"];
  const PerReplicaFields per_replica(json);
  auto pod = std::make_shared<Pod>();
  pod->meta = std::move(meta);
  pod->node = per_replica.node.get_view();
  pod->claims = decode_claim_names(per_replica.volumes);
  pod->pinned_node = find_pinned_node(per_replica.affinity["nodeAffinity"][kRequired]);
  const bool is_pinned = !pod->pinned_node.empty();
  const AllocatedResources allocations = decode_status(object["status"], *pod);

  const std::string_view signature = compute_spec_signature(json, per_replica, is_pinned, allocations);
  pod->spec = context.pool.find_cached_spec(signature);
  if (!pod->spec) {
    PodSpec spec = decode_spec(json, per_replica);
    if (is_pinned) spec.node_affinity.required.reset();
    apply_resizes(allocations, spec);
    pod->spec = context.pool.intern_spec(std::move(spec));
    context.pool.cache_spec(signature, pod->spec);
  }
  return Shared<Pod>(std::move(pod));
}

}  // namespace zonal::api
