#include "kube/config.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <map>
#include <ranges>

#include "base/abseil.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/string_format.h"
#include "base/subprocess.h"
#include "input/atomic_file.h"
#include "input/yaml/yaml.h"
#include "kube/http/url.h"
#include "kube/request.h"

namespace zonal::kube {
namespace {

using api::InputError;

// A cluster, user or context entry, with its source file. Relative paths are resolved against that file's directory.
struct KubeconfigEntry {
  Json body;
  std::string file;

  [[nodiscard]] std::string resolve_path(std::string_view path) const {
    return std::filesystem::absolute(file).parent_path() / path;
  }

  // Reads a field that is given either as NAME-data, in base64, or as a path in NAME.
  [[nodiscard]] std::string read_data_or_file(const std::string& name) const {
    const Json data = body[name + "-data"];
    const std::string_view path = body[name].get_view();
    if (data.get_view().empty()) return path.empty() ? "" : input::read_file(resolve_path(path));
    if (!path.empty()) data.throw_error(fmt::format("cannot be given together with {}", name));
    std::string bytes;
    if (!absl::Base64Unescape(data.get_string(), &bytes)) data.throw_error("not base64");
    return bytes;
  }

  template <typename Decode>
  auto decode_with(const Decode& decode_entry) const {
    try {
      return decode_entry(*this);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", file, error.what()));
    }
  }
};

// Merges several kubeconfig files. The first file that defines a name or the current context takes precedence.
class MergedKubeconfig {
 public:
  using Entries = std::map<std::string, KubeconfigEntry, std::less<>>;

  void add_file(const std::string& file) {
    const std::string json = input::convert_yaml_to_json(input::read_file(file), file);
    KubeconfigEntry{parsers_.emplace_back().parse(json), file}.decode_with([this](const KubeconfigEntry& document) {
      if (const Json kind = document.body["kind"]; kind && kind.get_view() != "Config")
        kind.throw_error("this is not a kubeconfig");
      if (current_context.empty()) current_context = document.body["current-context"].get_view();
      collect_entries(document, "cluster", clusters);
      collect_entries(document, "user", users);
      collect_entries(document, "context", contexts);
    });
  }

  std::string current_context;
  Entries clusters;
  Entries users;
  Entries contexts;

 private:
  static void collect_entries(const KubeconfigEntry& document, const std::string& entry_type, Entries& into) {
    for (const Json each : document.body[entry_type + "s"].get_items()) {
      into.try_emplace(each["name"].get_string(), KubeconfigEntry{each[entry_type], document.file});
    }
  }

  std::deque<JsonParser> parsers_;
};

const KubeconfigEntry& find_entry(const MergedKubeconfig::Entries& entries, std::string_view entry_type,
                                  std::string_view name) {
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : entries) names.push_back(entry.first);
  throw InputError(fmt::format("the kubeconfig has no {} \"{}\"{}", entry_type, name,
                               names.empty() ? "" : "; it has " + format_list(names, 10)));
}

std::vector<std::string> find_kubeconfig_files(const ConnectOptions& options) {
  if (!options.kubeconfig.empty()) return {options.kubeconfig};
  std::string list = get_environment_variable("KUBECONFIG");
  if (list.empty()) list = get_environment_variable("HOME") + "/.kube/config";
  std::vector<std::string> files;
  for (const auto part : std::views::split(list, ':')) {
    std::string file(part.begin(), part.end());
    if (::access(file.c_str(), F_OK) == 0) files.push_back(std::move(file));
  }
  return files;
}

ServerConfig decode_server(const KubeconfigEntry& cluster) {
  const Json body = cluster.body;
  ServerConfig server{.url = body["server"].get_string(),
                      .certificate_authority = cluster.read_data_or_file("certificate-authority"),
                      .tls_server_name = body["tls-server-name"].get_string(),
                      .proxy_url = body["proxy-url"].get_string(),
                      .insecure = body["insecure-skip-tls-verify"].get_bool(),
                      .compress = !body["disable-compression"].get_bool()};
  if (server.url.empty()) body.throw_error("server is missing");
  if (server.insecure && !server.certificate_authority.empty()) {
    body.throw_error("insecure-skip-tls-verify cannot be combined with a certificate authority");
  }
  if (!server.url.contains("://")) {
    server.url.insert(0, server.insecure || !server.certificate_authority.empty() ? "https://" : "http://");
  }
  if (!server.url.starts_with("https://") && !server.url.starts_with("http://")) {
    body["server"].throw_error("must start with https://");
  }
  std::optional<Url> url = Url::parse(server.url);
  if (url) {
    server.url_user = url->take_part(CURLUPART_USER);
    server.url_password = url->take_part(CURLUPART_PASSWORD);
    server.url = url->to_string();
  }
  // The text before a remaining @ may be a password that was parsed as a port or a path, so no error quotes the URL.
  if (server.url.contains('@'))
    body["server"].throw_error("percent-encode each /, ?, # and @ in the URL's password, and each @ in its path");
  if (!url) body["server"].throw_error("not a valid URL");
  return server;
}

std::string format_cluster_info(const ServerConfig& server, Json cluster) {
  JsonWriter out;
  out.begin_object().write_field("server", server.url);
  if (!server.tls_server_name.empty()) out.write_field("tls-server-name", server.tls_server_name);
  if (server.insecure) out.write_field("insecure-skip-tls-verify", true);
  if (!server.certificate_authority.empty()) {
    out.write_field("certificate-authority-data", absl::Base64Escape(server.certificate_authority));
  }
  if (!server.proxy_url.empty()) out.write_field("proxy-url", server.proxy_url);
  if (!server.compress) out.write_field("disable-compression", true);
  for (const Json each : cluster["extensions"].get_items()) {
    if (each["name"].get_view() == "client.authentication.k8s.io/exec")
      out.write_key("config").write_raw(each["extension"].dump());
  }
  return out.end_object().take_text();
}

ExecPlugin decode_exec(const KubeconfigEntry& user) {
  const Json exec = user.body["exec"];
  ExecPlugin plugin{.api_version = exec["apiVersion"].get_string(),
                    .command = exec["args"].get_strings(),
                    .install_hint = exec["installHint"].get_string(),
                    .interactive_mode = exec["interactiveMode"].get_string()};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    exec.throw_error(
        "apiVersion must be client.authentication.k8s.io/v1 or v1beta1; write the kubeconfig again with a "
        "current version of your cloud's command");
  }
  const std::string command = exec["command"].get_string();
  if (command.empty()) exec.throw_error("command is missing");
  plugin.command.insert(plugin.command.begin(), !command.contains('/') ? command : user.resolve_path(command));
  for (const Json each : exec["env"].get_items())
    plugin.environment.emplace_back(each["name"].get_view(), each["value"].get_view());
  return plugin;
}

KeyValueList decode_impersonation(Json user) {
  KeyValueList headers;
  if (!user["as"].get_view().empty()) headers.emplace_back("Impersonate-User", user["as"].get_view());
  if (!user["as-uid"].get_view().empty()) headers.emplace_back("Impersonate-Uid", user["as-uid"].get_view());
  for (const Json group : user["as-groups"].get_items()) headers.emplace_back("Impersonate-Group", group.get_view());
  for (const auto [key, values] : user["as-user-extra"].get_fields()) {
    for (const Json value : values.get_items())
      headers.emplace_back("Impersonate-Extra-" + escape_url_component(key), value.get_view());
  }
  return headers;
}

UserConfig decode_user(const KubeconfigEntry& entry) {
  const Json body = entry.body;
  UserConfig user{.token = body["token"].get_string(),
                  .certificate = entry.read_data_or_file("client-certificate"),
                  .key = entry.read_data_or_file("client-key")};
  if (!user.certificate.empty() && user.key.empty()) body.throw_error("a client certificate needs its client-key");
  if (const std::string_view file = body["tokenFile"].get_view(); !file.empty())
    user.token_file = entry.resolve_path(file);
  if (!body["username"].get_view().empty())
    user.basic = body["username"].get_string() + ":" + body["password"].get_string();
  if (const Json provider = body["auth-provider"]) {
    user.token = provider["config"]["id-token"].get_string();
    if (provider["name"].get_view() != "oidc" || user.token.empty()) {
      provider.throw_error("only oidc with an id-token is supported; use an exec credential plugin");
    }
  }
  // As in kubectl, a static credential takes precedence over the exec plugin.
  if (body["exec"] && user.token.empty() && user.token_file.empty() && user.basic.empty() && user.certificate.empty()) {
    user.exec = decode_exec(entry);
  }
  return user;
}

ClientConfig make_context_config(const MergedKubeconfig& merged, std::string_view context_name) {
  ClientConfig config;
  std::string cluster_name;
  std::string user_name;
  find_entry(merged.contexts, "context", context_name).decode_with([&](const KubeconfigEntry& context) {
    cluster_name = context.body["cluster"].get_view();
    user_name = context.body["user"].get_view();
    if (!context.body["namespace"].get_view().empty()) config.ns = context.body["namespace"].get_view();
  });
  const KubeconfigEntry& cluster = find_entry(merged.clusters, "cluster", cluster_name);
  config.server = cluster.decode_with(decode_server);
  // kubectl accepts an undefined user, which is common in a context for `kubectl proxy`.
  const auto user = merged.users.find(user_name);
  if (user == merged.users.end()) return config;
  user->second.decode_with([&](const KubeconfigEntry& entry) {
    // Credentials are never sent over plain HTTP.
    if (config.server.url.starts_with("https://")) config.user = decode_user(entry);
    config.user.impersonation = decode_impersonation(entry.body);
    if (config.user.exec && entry.body["exec"]["provideClusterInfo"].get_bool()) {
      config.user.exec->cluster_info = format_cluster_info(config.server, cluster.body);
    }
  });
  return config;
}

ClientConfig find_config(const ConnectOptions& options) {
  MergedKubeconfig merged;
  for (const std::string& file : find_kubeconfig_files(options)) merged.add_file(file);
  const std::string& context = options.context.empty() ? merged.current_context : options.context;
  if (!context.empty()) return make_context_config(merged, context);
  if (!merged.contexts.empty()) {
    throw InputError("the kubeconfig has no current context: choose one with --context, or give files with -f");
  }
  if (!options.kubeconfig.empty()) throw InputError(options.kubeconfig + ": this kubeconfig has no contexts");
  if (std::optional<ClientConfig> config = load_in_cluster_config()) return *std::move(config);
  throw InputError(
      "no cluster to read: found no kubeconfig in $KUBECONFIG or ~/.kube/config. Give manifests or a snapshot with "
      "-f PATH, or name a cluster with --kubeconfig");
}

}  // namespace

ClientConfig load_config(const ConnectOptions& options) {
  ClientConfig config = find_config(options);
  config.request_timeout = options.request_timeout;
  return config;
}

std::optional<ClientConfig> load_in_cluster_config(const std::string& account_directory) {
  std::string host = get_environment_variable("KUBERNETES_SERVICE_HOST");
  const std::string port = get_environment_variable("KUBERNETES_SERVICE_PORT");
  const std::string token_file = account_directory + "/token";
  if (host.empty() || port.empty() || ::access(token_file.c_str(), F_OK) != 0) return std::nullopt;
  if (host.contains(':')) host = "[" + host + "]";
  ClientConfig config{.server = {.url = fmt::format("https://{}:{}", host, port),
                                 .certificate_authority = input::read_file(account_directory + "/ca.crt")},
                      .user = {.token_file = token_file}};
  if (const std::string file = account_directory + "/namespace"; ::access(file.c_str(), R_OK) == 0) {
    config.ns = input::read_file(file);
    absl::StripAsciiWhitespace(&config.ns);
  }
  return config;
}

}  // namespace zonal::kube
