#include "cli/connection.h"

namespace zonal::cli {

std::vector<Flag> get_connection_flags() {
  return {{"--kubeconfig", "FILE", "The kubeconfig to use (default: $KUBECONFIG, then ~/.kube/config)"},
          {"--context", "NAME", "The kubeconfig's context to use (default: the current one)"},
          {"--request-timeout", "DURATION", "The longest that one request to the cluster may take"}};
}

kube::ConnectOptions read_connect_options(const Arguments& arguments) {
  return {.kubeconfig = arguments.get_string("--kubeconfig"),
          .context = arguments.get_string("--context"),
          .request_timeout = arguments.get_duration("--request-timeout").value_or(std::chrono::milliseconds(0))};
}

}  // namespace zonal::cli
