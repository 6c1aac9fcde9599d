// The configuration of an Istio mesh, independent of its pods.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traffic/istio/networks.h"
#include "traffic/istio/rules.h"

namespace zonal::traffic::istio {

struct Version {
  int major = 1;
  int minor = 31;
  std::string source;  // Such as "the istiod image". Empty if the version is the default.

  // Parses versions such as "1.24" and "1.24.2-distroless".
  [[nodiscard]] static std::optional<Version> parse(std::string_view text, std::string_view source);
  [[nodiscard]] bool is_at_least_1_31() const { return major > 1 || minor >= 31; }
};

struct ObjectValidationMessage {
  api::Shared<api::Custom> object;
  ValidationMessage message;
  bool is_excluded = false;  // Istio rejects the object, so routing ignores it.
};

struct PeerAuthentication {
  api::Shared<api::Custom> object;
  api::Labels selector;
  std::optional<bool> mtls_disabled;  // nullopt if the mode is inherited.
  std::map<std::string, bool> mtls_disabled_by_port;
};

struct Mesh {
  Version version;
  api::Shared<api::Custom> config;  // The ConfigMap, if the input has one.
  std::string root_namespace = "istio-system";
  std::shared_ptr<const LocalityLbSetting> setting = std::make_shared<const LocalityLbSetting>();
  std::optional<OutlierDetection> default_outlier;
  bool self_discovery = false;
  std::vector<std::string> default_service_export_to;
  std::map<std::string, bool> cluster_local;  // By host pattern.
  DestinationRuleIndex rules;
  Networks networks;
  std::vector<PeerAuthentication> authentications;  // Oldest first.
  std::vector<ObjectValidationMessage> validation_messages;

  // `version` overrides the version in the image tags. Throws InputError for a field of the wrong type.
  [[nodiscard]] static Mesh from_objects(const api::Objects& objects, const std::optional<Version>& version);

  [[nodiscard]] std::string_view get_system_namespace() const { return config ? config->meta.ns : root_namespace; }
  [[nodiscard]] bool is_cluster_local(std::string_view host) const;
  [[nodiscard]] bool disables_mtls(const WorkloadInstance& server, std::int32_t port) const;
};

// Returns a note that states the Istio version in use and the features that are not modelled.
[[nodiscard]] std::string describe_mesh(const Mesh& mesh);

// Calls `decode` for each Istio object of `kind`, and adds the object's name to any InputError that `decode` throws.
void for_each_object(const api::Objects& objects, std::string_view kind,
                     const std::function<void(const api::Shared<api::Custom>&, Json)>& decode);

[[nodiscard]] bool has_proxy(const api::PodSpec& spec);

}  // namespace zonal::traffic::istio
