#include "simulate/admission/webhooks.h"

#include "api/decode/internal.h"
#include "simulate/cluster_model.h"
#include "simulate/custom_resource.h"

namespace zonal::simulate {
namespace {

bool intercepts_pod_creation(Json webhook) {
  for (const Json rule : webhook["rules"].get_items()) {
    const auto contains_value = [&rule](std::string_view field, std::string_view expected) {
      return std::ranges::any_of(rule[field].get_strings(), [expected](const std::string& each) {
        return each == expected || each == "*" || each == "*/*";
      });
    };
    if (contains_value("apiGroups", "") && contains_value("operations", "CREATE") &&
        contains_value("resources", "pods") && rule["scope"].get_view() != "Cluster") {
      return true;
    }
  }
  return false;
}

}  // namespace

bool Webhook::has_ready_backend(const Cluster& cluster) const {
  return std::ranges::any_of(backends, [&](WorkloadId each) { return cluster.get_replica_counts(each).serving > 0; });
}

bool Webhook::matches_pod(const Cluster& cluster, const cluster::Pod& pod) const {
  const cluster::LabelSet& labels = cluster.labels()[pod.labels];
  return namespaces.matches(cluster.labels().get_labels(labels.ns)) && pods.matches(*labels.labels);
}

std::vector<Webhook> find_webhooks(const ClusterModel& model, const Cluster& cluster) {
  std::vector<Webhook> found;
  const auto decode_webhooks = [&](const api::Custom& /*object*/, Json json) {
    for (const Json each : json["webhooks"].get_items()) {
      const Json service = each["clientConfig"]["service"];
      if (!service || each["failurePolicy"].get_view() == "Ignore" || !intercepts_pod_creation(each)) continue;
      Webhook& webhook = found.emplace_back(
          Webhook{.name = each["name"].get_string(),
                  .service = service["namespace"].get_string() + "/" + service["name"].get_string(),
                  .namespaces = api::decode_selector(each["namespaceSelector"]).value_or(api::Selector{}),
                  .pods = api::decode_selector(each["objectSelector"]).value_or(api::Selector{}),
                  .has_conditions = !each["matchConditions"].get_items().empty()});
      if (const cluster::ServiceId id = cluster.find_service(webhook.service); valid(id)) {
        webhook.backends = model.availability_policies.get_service_backends(id);
      }
    }
  };
  for_each_custom_resource(model.objects, "MutatingWebhookConfiguration", decode_webhooks);
  for_each_custom_resource(model.objects, "ValidatingWebhookConfiguration", decode_webhooks);
  return found;
}

}  // namespace zonal::simulate
