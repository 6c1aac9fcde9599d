#include "app/traffic.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cluster/load.h"
#include "input/input_stream.h"
#include "input/yaml/yaml.h"
#include "model/reasons/assumption.h"

namespace zonal::app {
namespace {

using api::InputError;
using traffic::Clients;
using traffic::ServiceTarget;

// A snapshot is reported unmodified, but manifests must be deployed first.
bool needs_deployment(const simulate::SimulatedCluster& simulated) {
  const cluster::Cluster& cluster = simulated.cluster();
  return simulated.is_synthetic() || std::ranges::any_of(cluster.workloads().get_ids(), [&](cluster::WorkloadId id) {
           const cluster::Workload& workload = cluster[id];
           if (workload.is_inferred || workload.controller == cluster::Controller::kJob) return false;
           const int active = cluster.get_replica_counts(id).active;
           const bool lacks_pods = workload.controller == cluster::Controller::kDaemonSet
                                       ? active == 0 && !workload.object->meta.is_stored()
                                       : active != workload.desired;
           return lacks_pods || workload.object->replaced_template.has_value();
         });
}

std::string qualify_name(const TrafficRequest& request, const std::string& name) {
  return name.contains('/') ? name : (request.ns.empty() ? "default" : request.ns) + "/" + name;
}

// The cluster to report on.
class TrafficInput {
 public:
  explicit TrafficInput(const TrafficRequest& request) : objects_(read_objects(request, InvalidSpecPolicy::kKeep)) {
    const std::string client = qualify_name(request, request.client);
    const auto is_client = [&](const auto& pod) { return !pod->ip.empty() && pod->meta.get_key() == client; };
    // A synthetic cluster would reschedule the client pod, so load the objects without one.
    if (objects_.all<api::Node>().empty() && std::ranges::any_of(objects_.all<api::Pod>(), is_client)) {
      loaded_cluster_.emplace(cluster::load(objects_));
      return;
    }
    simulate::SimulationOptions settings = request.simulation;
    if (objects_.all<api::Node>().empty() && settings.synthetic_cluster.zones.empty())
      settings.synthetic_cluster.zones = collect_slice_zones();
    simulated_.emplace(std::move(objects_), std::move(settings));
    if (needs_deployment(*simulated_)) simulated_->stabilize(simulated_->get_options().seed);
  }

  [[nodiscard]] const api::Objects& get_objects() const { return simulated_ ? simulated_->get_objects() : objects_; }
  [[nodiscard]] cluster::Cluster& get_cluster() { return simulated_ ? simulated_->cluster() : *loaded_cluster_; }
  void add_assumption(FailureReasons& assumptions) const {
    if (!simulated_) {
      assumptions.emplace_back(Assumption::kNoNodes);
    } else if (simulated_->is_synthetic()) {
      assumptions.emplace_back(Assumption::kSyntheticNodes, simulated_->get_synthetic_description());
    }
  }

 private:
  [[nodiscard]] std::vector<std::string> collect_slice_zones() const {
    std::set<std::string> zones;
    for (const auto& slice : objects_.all<api::EndpointSlice>()) {
      for (const auto& endpoint : slice->endpoints) zones.insert(endpoint.zone);
    }
    zones.erase("");
    return {zones.begin(), zones.end()};
  }

  api::Objects objects_;
  std::optional<cluster::Cluster> loaded_cluster_;
  std::optional<simulate::SimulatedCluster> simulated_;
};

std::vector<const ServiceTarget*> select_service_targets(const TrafficRequest& request,
                                                         const traffic::ServiceRegistry& registry) {
  if (const std::string name = request.service; !name.empty()) {
    const ServiceTarget* target = registry.find(qualify_name(request, name));
    if (target == nullptr) target = registry.find(name);
    if (target != nullptr) return {target};
    const auto same_name = std::ranges::find(registry.targets(), name.substr(name.rfind('/') + 1),
                                             [](const ServiceTarget& each) { return each.service->meta.name; });
    throw InputError(fmt::format(
        "the input has no Service or ServiceEntry {} with endpoints of its own{}", qualify_name(request, name),
        same_name == registry.targets().end() ? "" : fmt::format("; did you mean {}?", same_name->key)));
  }
  std::vector<const ServiceTarget*> targets;
  const std::string ns = request.ns;
  for (const ServiceTarget& each : registry.targets()) {
    if (ns.empty() || each.service->meta.ns == ns) targets.push_back(&each);
  }
  return targets;
}

// A workload name resolves to its first bound pod, because the user cannot know the generated names of a manifest's
// pods.
cluster::PodId find_client(const cluster::Cluster& cluster, const std::string& key) {
  const std::string_view ns = std::string_view(key).substr(0, key.find('/'));
  const std::string_view name = std::string_view(key).substr(ns.size() + 1);
  cluster::PodId workload_pod = cluster::PodId::kNone;
  for (const cluster::PodId id : cluster.pod_ids()) {
    if (!cluster[id].exists() || cluster.labels().get_name(cluster.get_pod_spec(id).ns) != ns) continue;
    if (cluster.name(id) == name) return id;
    const cluster::WorkloadId workload = cluster.get_workload_id(id);
    if (!valid(workload_pod) && cluster[id].is_bound() && valid(workload) && cluster[workload].identity->name == name)
      workload_pod = id;
  }
  if (!valid(workload_pod)) throw InputError(fmt::format("--from: the input has no pod or running workload {}", key));
  return workload_pod;
}

std::map<const ServiceTarget*, Clients> read_rates(const std::string& path, traffic::RoutingContext& context) {
  const std::string json =
      input::convert_yaml_to_json(input::convert_to_utf8(input::open_file(path))->read_all(), path);
  try {
    JsonParser parser;
    return traffic::make_clients_from_rates(context, traffic::decode_rates(parser.parse(json)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
}

// The clients that the flags select.
struct ClientSelection {
  cluster::PodId single_client = cluster::PodId::kNone;
  Clients default_clients;
  std::map<const ServiceTarget*, Clients> by_target;
  FailureReason assumption{Assumption::kRouting, traffic::kAssumedClientsNote};
};

ClientSelection select_clients(const TrafficRequest& request, traffic::RoutingContext& context) {
  ClientSelection selection;
  if (!request.client.empty()) {
    selection.single_client = find_client(context.cluster(), qualify_name(request, request.client));
    selection.default_clients = Clients::from_pods(context, {&selection.single_client, 1});
    const std::string& zone = context.get_node_locality(context.cluster()[selection.single_client].node)->zone;
    selection.assumption = {Assumption::kSingleClient, context.cluster().key(selection.single_client), zone.empty(),
                            zone, context.is_in_mesh(selection.single_client)};
  } else if (request.client_selector) {
    const auto pods = traffic::find_running_pods(context.cluster(), request.client_namespace,
                                                 traffic::parse_selector(*request.client_selector));
    if (pods.empty()) throw InputError("--clients: no running pod matches");
    selection.default_clients = Clients::from_pods(context, pods);
    selection.assumption = {Assumption::kSelectedClients, std::ssize(pods)};
  } else {
    selection.default_clients = Clients::make_assumed(context);
  }
  if (!request.rates_path.empty()) selection.by_target = read_rates(request.rates_path, context);
  return selection;
}

void validate_request(const traffic::RequestOptions& request, const ServiceTarget& target,
                      const traffic::istio::Mesh& mesh) {
  if (request.port && !std::ranges::contains(target.service->ports, *request.port, &api::Service::Port::port)) {
    throw InputError(fmt::format("--port: {} has no port {}", target.key, *request.port));
  }
  const auto has_subset = [&](const auto* rule) { return rule->find_subset(request.subset) != nullptr; };
  if (!request.subset.empty() && std::ranges::none_of(mesh.rules.find_matching(target.host), has_subset)) {
    throw InputError(fmt::format("--subset: no DestinationRule for {} has a subset {}", target.key, request.subset));
  }
}

void add_routing_assumptions(const traffic::ServiceRegistry& registry, TrafficResponse& response) {
  FailureReasons& all = response.assumptions;
  if (std::ranges::any_of(response.services, [](const auto& each) { return each.analysis.flow.through_mesh; }))
    all.emplace_back(Assumption::kRouting, describe_mesh(registry.mesh()));
  if (std::ranges::any_of(response.services, [](const auto& each) { return each.analysis.flow.bytes_per_second > 0; }))
    all.emplace_back(Assumption::kCrossZonePrice, fmt::format("{:g}", response.price_per_gb));
  for (const auto& [object, message, is_omitted] : registry.mesh().validation_messages) {
    if (message.is_error)
      all.emplace_back(Assumption::kInvalidMeshObject, object->kind, object->meta.get_key(), is_omitted, message.text);
  }
  for (const std::string& each : registry.unmodelled()) all.emplace_back(Assumption::kRouting, each);
}

}  // namespace

void execute_traffic(TrafficRequest request, const std::function<void(const TrafficResponse&)>& consume) {
  TrafficInput input(request);
  const traffic::ServiceRegistry registry(input.get_objects(), std::move(request.registry));
  traffic::RoutingContext context(registry, input.get_cluster());
  traffic::ServiceAnalyzer analyzer(context);
  const ClientSelection selection = select_clients(request, context);
  TrafficResponse response{.context = &context, .price_per_gb = request.price_per_gb};
  bool are_all_rated = !selection.by_target.empty();
  for (const ServiceTarget* target : select_service_targets(request, registry)) {
    const auto rated = selection.by_target.find(target);
    are_all_rated &= rated != selection.by_target.end();
    const Clients& clients = rated != selection.by_target.end() ? rated->second : selection.default_clients;
    validate_request(request.request, *target, registry.mesh());
    TrafficResponse::Service service{
        valid(selection.single_client) ? analyzer.analyze_from_client(*target, selection.single_client, request.request)
                                       : analyzer.analyze_service(*target, clients, request.request)};
    if (request.max_load) service.fix = advise::fix_traffic(context, analyzer, *target, clients, *request.max_load);
    service.is_finding = service.analysis.is_faulty(request.max_load);
    response.services.push_back(std::move(service));
  }
  if (!selection.by_target.empty())
    response.assumptions.emplace_back(Assumption::kClientRates, request.rates_path, are_all_rated);
  if (!are_all_rated) response.assumptions.push_back(selection.assumption);
  input.add_assumption(response.assumptions);
  add_routing_assumptions(registry, response);
  consume(response);
}

}  // namespace zonal::app
