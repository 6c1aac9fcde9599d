#include "traffic/istio/networks.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "traffic/istio/locality.h"

namespace zonal::traffic::istio {
namespace {

constexpr std::int32_t kGatewayPort = 15443;

std::int32_t parse_int_or(std::string_view text, std::int32_t fallback) {
  std::from_chars(text.data(), text.data() + text.size(), fallback);
  return fallback;
}

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  IpAddress address{.v6 = text.contains(':')};
  if (inet_pton(address.v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), address.bytes.data()) != 1) return {};
  return address;
}

bool IpAddress::shares_prefix(const IpAddress& other, int bits) const {
  for (int byte = 0; byte * 8 < bits; ++byte) {
    if ((bytes[byte] ^ other.bytes[byte]) >> std::max(0, (byte + 1) * 8 - bits) != 0) return false;
  }
  return v6 == other.v6;
}

void Networks::read_mesh_networks(Json json) {
  for (const auto [name, network] : json["networks"].get_fields()) {
    for (const Json endpoints : network["endpoints"].get_items()) {
      if (const Json registry = endpoints["fromRegistry"])
        cluster_networks_.push_back({registry.get_string(), std::string(name)});
      const std::string_view cidr = endpoints["fromCidr"].get_view();
      if (cidr.empty()) continue;
      const std::size_t slash = std::min(cidr.find('/'), cidr.size() - 1);
      const auto first = IpAddress::parse(cidr.substr(0, slash));
      const int bits = parse_int_or(cidr.substr(slash + 1), -1);
      if (!first || bits < 0 || bits > (first->v6 ? 128 : 32)) endpoints["fromCidr"].throw_error("not a CIDR range");
      ranges_.push_back({*first, bits, std::string(name)});
    }
    for (const Json gateway : network["gateways"].get_items()) {
      const std::int32_t port = gateway["port"].get_int32();
      if (!gateway["address"].get_view().empty()) {
        gateways_.push_back({gateway["address"].get_string(), port, std::string(name)});
      } else {
        gateway_services_.push_back({gateway["registryServiceName"].get_string(), port, std::string(name)});
      }
    }
  }
}

void Networks::add_gateways(const api::Service& service, std::string_view cluster) {
  const auto add_addresses = [&](std::string_view network, std::int32_t port) {
    for (const std::string& address : service.external_addresses) {
      gateways_.push_back({address, port, std::string(network), std::string(cluster)});
    }
  };
  const api::Labels& labels = *service.meta.labels;
  if (const std::string_view network = labels.get(kNetworkLabel); !network.empty()) {
    const std::int32_t port = parse_int_or(labels.get("networking.istio.io/gatewayPort"), kGatewayPort);
    if (std::ranges::count(service.ports, port, &api::Service::Port::port) > 0) add_addresses(network, port);
    return;
  }
  for (const Gateway& named : gateway_services_) {
    if (named.address == format_service_host(service.meta)) add_addresses(named.network, named.port);
  }
}

void Networks::add_cluster(std::string_view name, const api::Objects& objects, std::string_view system_namespace) {
  for (const auto& ns : objects.all<api::Namespace>()) {
    if (ns->meta.name != system_namespace || ns->meta.labels->get(kNetworkLabel).empty()) continue;
    cluster_networks_.push_back({std::string(name), std::string(ns->meta.labels->get(kNetworkLabel))});
  }
  for (const auto& service : objects.all<api::Service>()) add_gateways(*service, name);
  std::ranges::sort(gateways_);
  gateways_.erase(std::ranges::unique(gateways_).begin(), gateways_.end());

  std::map<std::pair<std::string_view, std::optional<std::string_view>>, std::uint32_t> counts;
  for (const Gateway& gateway : gateways_) {
    ++counts[{gateway.network, std::nullopt}];
    ++counts[{gateway.network, gateway.cluster}];
  }
  weight_scale_ = 1;
  for (const auto& [group, count] : counts) weight_scale_ = std::lcm(weight_scale_, count);
}

std::string_view Networks::find_network(const api::Labels& labels, std::string_view address,
                                        std::string_view cluster) const {
  if (const std::string_view own = labels.get(kNetworkLabel); !own.empty()) return own;
  const auto member = std::find_if(cluster_networks_.rbegin(), cluster_networks_.rend(),
                                   [cluster](const ClusterNetwork& each) { return each.cluster == cluster; });
  if (member != cluster_networks_.rend()) return member->network;
  const auto ip = ranges_.empty() ? std::nullopt : IpAddress::parse(address);
  const CidrRange* widest = nullptr;
  for (const CidrRange& range : ranges_) {
    if (ip && ip->shares_prefix(range.first, range.bits) && (widest == nullptr || range.bits < widest->bits))
      widest = &range;
  }
  return widest == nullptr ? std::string_view() : widest->network;
}

std::vector<const Gateway*> Networks::find_gateways(std::string_view network, std::string_view cluster) const {
  std::vector<const Gateway*> found;
  for (const Gateway& gateway : gateways_) {
    if (gateway.network == network) found.push_back(&gateway);
  }
  const auto is_in_other_cluster = [cluster](const Gateway* gateway) { return gateway->cluster != cluster; };
  if (!std::ranges::all_of(found, is_in_other_cluster)) std::erase_if(found, is_in_other_cluster);
  return found;
}

std::string format_service_host(const api::Meta& service) {
  return service.name + "." + service.ns + ".svc.cluster.local";
}

}  // namespace zonal::traffic::istio
