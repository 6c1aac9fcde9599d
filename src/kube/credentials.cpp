#include "kube/credentials.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/abseil.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/subprocess.h"
#include "input/atomic_file.h"

namespace zonal::kube {
namespace {

using api::InputError;
using SystemClock = std::chrono::system_clock;

std::string format_bearer_token(std::string token) {
  absl::StripAsciiWhitespace(&token);
  if (token.find_first_of("\r\n") != std::string::npos) throw InputError("the token has a line break inside it");
  return token.empty() ? token : "Bearer " + token;
}

std::string format_exec_info(const ExecPlugin& plugin, bool interactive) {
  JsonWriter out;
  out.begin_object().write_field("kind", "ExecCredential").write_field("apiVersion", plugin.api_version);
  out.write_key("spec").begin_object().write_field("interactive", interactive);
  if (!plugin.cluster_info.empty()) out.write_key("cluster").write_raw(plugin.cluster_info);
  return out.end_object().end_object().take_text();
}

Credential decode_exec_credential(const ExecPlugin& plugin, const std::string& text) {
  JsonParser parser;
  const Json response = parser.parse(text);
  if (response["apiVersion"].get_view() != plugin.api_version) {
    throw InputError(fmt::format("its apiVersion is not {}, which the kubeconfig specifies", plugin.api_version));
  }
  const Json status = response["status"];
  Credential credential{.authorization = format_bearer_token(status["token"].get_string()),
                        .certificate = status["clientCertificateData"].get_string(),
                        .key = status["clientKeyData"].get_string()};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.authorization.empty() && credential.key.empty())) {
    throw InputError("it contains neither a token nor a certificate with its key");
  }
  if (const Json expiry = status["expirationTimestamp"]) {
    absl::Time time;
    if (!absl::ParseTime(absl::RFC3339_full, expiry.get_string(), &time, nullptr)) expiry.throw_error("not a time");
    credential.expires = absl::ToChronoTime(time);
  }
  return credential;
}

Credential run_exec_plugin(const ExecPlugin& plugin) {
  const std::string& name = plugin.command.front();
  const std::optional<std::string> program = find_program(name, get_environment_variable("PATH"));
  if (!program) {
    throw InputError(fmt::format("the kubeconfig's credential plugin {} is not installed{}{}", name,
                                 plugin.install_hint.empty() ? "" : "\n", plugin.install_hint));
  }
  const bool interactive = plugin.interactive_mode != "Never" && ::isatty(STDIN_FILENO) == 1;
  if (plugin.interactive_mode == "Always" && !interactive) {
    throw InputError(fmt::format("the credential plugin {} needs a terminal", name));
  }
  SubprocessOptions options{.command = plugin.command, .environment = plugin.environment, .reads_stdin = interactive};
  options.command.front() = *program;
  options.environment.emplace_back("KUBERNETES_EXEC_INFO", format_exec_info(plugin, interactive));
  const SubprocessResult output = run_subprocess(options);
  if (output.status != 0) {
    throw InputError(fmt::format("the credential plugin {} failed with status {}", name, output.status));
  }
  try {
    return decode_exec_credential(plugin, output.text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use the output of the credential plugin {}: {}", name, error.what()));
  }
}

Credential load_credential(const UserConfig& user) {
  if (user.exec) return run_exec_plugin(*user.exec);
  Credential credential{
      .authorization = format_bearer_token(user.token), .certificate = user.certificate, .key = user.key};
  // The token file takes precedence over an inline token. A kubelet rotates a pod's token at least two minutes before
  // it expires.
  if (!user.token_file.empty() && (user.token.empty() || ::access(user.token_file.c_str(), R_OK) == 0)) {
    credential.authorization = format_bearer_token(input::read_file(user.token_file));
    credential.expires = SystemClock::now() + std::chrono::minutes(1);
  } else if (!user.basic.empty()) {
    credential.authorization = "Basic " + absl::Base64Escape(user.basic);
  }
  return credential;
}

}  // namespace

std::shared_ptr<const Credential> CredentialProvider::get_credential() {
  const std::scoped_lock lock(mutex_);
  if (!current_ || current_->expires <= SystemClock::now())
    current_ = std::make_shared<const Credential>(load_credential(user_));
  return current_;
}

bool CredentialProvider::invalidate_credential(const std::shared_ptr<const Credential>& credential) {
  if (!user_.exec && user_.token_file.empty()) return false;
  const std::scoped_lock lock(mutex_);
  // Concurrent requests fail with the same credential, which must be refreshed only once.
  if (current_ == credential) current_.reset();
  return true;
}

}  // namespace zonal::kube
