// Decodes Services and EndpointSlices.
#include "api/decode/internal.h"

namespace zonal::api {
namespace {

Service::Port decode_port(Json json) {
  Service::Port port{.name = json["name"].get_string(), .port = json["port"].get_int32()};
  if (const Json target = json["targetPort"]; !target.is_string()) port.target = target.get_int32(port.port);
  return port;
}

EndpointSlice::Endpoint decode_endpoint(Json json) {
  const auto get_hint_name = [](Json hint) { return hint["name"].get_string(); };
  const Json conditions = json["conditions"];
  EndpointSlice::Endpoint endpoint{.node = json["nodeName"].get_string(),
                                   .zone = json["zone"].get_string(),
                                   .ready = conditions["ready"].get_bool(true),
                                   .for_zones = json["hints"]["forZones"].decode_list(get_hint_name),
                                   .for_nodes = json["hints"]["forNodes"].decode_list(get_hint_name)};
  if (const auto addresses = json["addresses"].get_items(); !addresses.empty())
    endpoint.address = (*addresses).get_view();
  if (json["targetRef"]["kind"].get_view() == "Pod") endpoint.pod = json["targetRef"]["name"].get_view();
  endpoint.serving = conditions["serving"].get_bool(endpoint.ready);
  if (const Json terminating = conditions["terminating"]) endpoint.terminating = terminating.get_bool();
  return endpoint;
}

}  // namespace

bool has_same_slices(const Service& left, const Service& right) {
  return left.selector == right.selector && left.traffic_distribution == right.traffic_distribution &&
         left.publishes_not_ready == right.publishes_not_ready && left.meta.annotations == right.meta.annotations;
}

Object decode_service(Json object, Meta meta, const DecodeContext& context) {
  const Json spec = object["spec"];
  const std::vector<std::string> families = spec["ipFamilies"].get_strings();
  Service service{.meta = std::move(meta),
                  .selector = decode_labels(spec["selector"]),
                  .headless = spec["clusterIP"].get_view() == "None",
                  .ipv6 = !families.empty() && families.front() == "IPv6",
                  .ports = spec["ports"].decode_list(decode_port),
                  .traffic_distribution = spec["trafficDistribution"].get_string(),
                  .internal_local = decode_choice(spec["internalTrafficPolicy"], {"Cluster", "Local"}) == 1,
                  .external_local = decode_choice(spec["externalTrafficPolicy"], {"Cluster", "Local"}) == 1,
                  .publishes_not_ready = spec["publishNotReadyAddresses"].get_bool(),
                  .external_addresses = spec["externalIPs"].get_strings(),
                  .text = get_object_text(object, context)};
  if (!spec["type"].get_view().empty()) service.type = spec["type"].get_view();
  for (const Json ingress : object["status"]["loadBalancer"]["ingress"].get_items()) {
    service.external_addresses.push_back((ingress["ip"] ? ingress["ip"] : ingress["hostname"]).get_string());
  }
  return make_object(std::move(service));
}

Object decode_endpoint_slice(Json object, Meta meta, const DecodeContext& /*context*/) {
  std::string service(meta.labels->get("kubernetes.io/service-name"));
  return make_object(EndpointSlice{.meta = std::move(meta),
                                   .service = std::move(service),
                                   .address_type = object["addressType"].get_string(),
                                   .ports = object["ports"].decode_list(decode_port),
                                   .endpoints = object["endpoints"].decode_list(decode_endpoint)});
}

}  // namespace zonal::api
