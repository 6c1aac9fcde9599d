// Loads the cluster connection configuration by kubectl's rules.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/subprocess.h"

namespace zonal::kube {

struct ConnectOptions {
  std::string kubeconfig;  // If empty: $KUBECONFIG, then ~/.kube/config, then the pod's service account.
  std::string context;     // If empty, the current context.
  std::chrono::milliseconds request_timeout{0};  // 0 means no timeout while data is being received.
};

// A program that prints credentials, such as `aws eks get-token`.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> command;
  KeyValueList environment;
  std::string install_hint;
  std::string interactive_mode;
  std::string cluster_info;  // JSON; set only if the plugin has provideClusterInfo.
};

struct ServerConfig {
  std::string url;       // Has a scheme, and no userinfo or trailing slash. Safe to print.
  std::string url_user;  // From the kubeconfig's URL, still percent-encoded, as is `url_password`.
  std::string url_password;
  std::string certificate_authority;  // PEM. Empty for the system's roots.
  std::string tls_server_name;
  std::string proxy_url;
  bool insecure = false;
  bool compress = true;
};

struct UserConfig {
  std::string token;
  std::string token_file;
  std::string basic;        // "name:password"
  std::string certificate;  // PEM.
  std::string key;
  std::optional<ExecPlugin> exec;
  KeyValueList impersonation;  // Headers.
};

struct ClientConfig {
  ServerConfig server;
  UserConfig user;
  std::string ns = "default";
  std::chrono::milliseconds request_timeout{0};
};

// Throws an InputError that names the file and the entry, and never contains a credential.
[[nodiscard]] ClientConfig load_config(const ConnectOptions& options);

// The service account that Kubernetes mounts into a pod. Outside a pod, load_in_cluster_config() returns nullopt.
inline constexpr const char* kServiceAccountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount";
[[nodiscard]] std::optional<ClientConfig> load_in_cluster_config(
    const std::string& account_directory = kServiceAccountDirectory);

}  // namespace zonal::kube
