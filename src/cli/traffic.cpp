// zonal traffic
#include "report/traffic.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/inputs.h"
#include "input/read.h"

namespace zonal::cli {
namespace {

using api::InputError;
using Arity = Flag::Arity;

traffic::RegistryOptions read_registry_options(const Arguments& arguments) {
  traffic::RegistryOptions options;
  options.cluster_name = arguments.get_string("--cluster-name", options.cluster_name);
  if (arguments.has_value("--istio-version")) {
    options.istio_version = traffic::istio::Version::parse(arguments.get_string("--istio-version"), "--istio-version");
    if (!options.istio_version)
      throw InputError(
          fmt::format("--istio-version: \"{}\" is not like 1.30", arguments.get_string("--istio-version")));
  }
  for (const std::string& each : arguments.get_values("--remote")) {
    const std::size_t equals_index = each.find('=');
    if (equals_index == 0 || equals_index == std::string::npos)
      throw InputError(fmt::format("--remote: \"{}\" is not NAME=PATH", each));
    const std::string name = each.substr(0, equals_index);
    if (name == options.cluster_name) throw InputError(fmt::format("--remote: {} is this cluster's own name", name));
    auto remote = std::ranges::find(options.remotes, name, &traffic::RemoteCluster::name);
    if (remote == options.remotes.end()) remote = options.remotes.insert(remote, {name});
    api::Pool pool;
    input::read_path(each.substr(equals_index + 1),
                     {.default_namespace = arguments.get_string("--namespace", "default")}, pool, remote->objects);
  }
  for (traffic::RemoteCluster& remote : options.remotes) remote.objects.finish();
  return options;
}

app::TrafficRequest read_traffic_request(const Arguments& arguments) {
  const bool by_selector = arguments.has_value("--clients") || arguments.has_value("--clients-namespace");
  if (arguments.has_value("--from") && (by_selector || arguments.has_value("--rates"))) {
    throw InputError("--from names the only client, so it cannot go with --clients, --clients-namespace or --rates");
  }
  if (!arguments.has_value("service") && (arguments.has_value("--port") || arguments.has_value("--subset")))
    throw InputError("--port and --subset need a Service");
  app::TrafficRequest request;
  read_request(arguments, request);
  request.service = arguments.get_string("service");
  request.client = arguments.get_string("--from");
  if (by_selector) request.client_selector = arguments.get_string("--clients");
  request.client_namespace = arguments.get_string("--clients-namespace");
  request.rates_path = arguments.get_string("--rates");
  request.request.port = arguments.get_integer("--port", 1, 65'535);
  if (arguments.has_value("--subset")) request.request.subset = arguments.get_values("--subset").back();
  request.max_load = read_max_load(arguments);
  request.price_per_gb = arguments.get_number("--price-per-gb").value_or(request.price_per_gb);
  request.registry = read_registry_options(arguments);
  return request;
}

ExitStatus run_traffic(const Arguments& arguments) {
  const std::string format = arguments.get_choice("--output", {"table", "json", "envoy"});
  const bool has_service = arguments.has_value("service");
  if (format == "envoy" && (!has_service || !arguments.has_value("--from")))
    throw InputError("-o envoy needs a Service and --from");
  bool has_findings = false;
  app::execute_traffic(read_traffic_request(arguments), [&](const app::TrafficResponse& response) {
    has_findings = std::ranges::any_of(response.services, &app::TrafficResponse::Service::is_finding);
    if (format == "json") return print_output(report::format_traffic_json(response));
    if (format == "table") {
      return print_output(format_traffic_table(response, has_service || arguments.is_enabled("--detail"),
                                               report::TerminalStyle::detect_for_stdout()));
    }
    const traffic::ServiceAnalysis& analysis = response.services.front().analysis;
    if (!analysis.sidecar)
      throw InputError(analysis.client_in_mesh
                           ? "-o envoy: the sidecar passes these requests through, and is sent no endpoints"
                           : "-o envoy: the client has no istio-proxy container");
    print_output(report::format_traffic_envoy(*response.context, analysis));
  });
  return app::select_exit_status(has_findings, /*has_unknowns=*/false);
}

Command describe_traffic() {
  return {.name = "traffic",
          .help_order = 50,
          .summary = "Where requests go, how many cross zones, and which pod has the highest load",
          .examples =
              "  zonal traffic -f cluster.json\n"
              "  zonal traffic shop/cart --clients app=front --max-load 1.5\n"
              "  zonal traffic shop/cart --from web/front-0 -o envoy",
          .flags =
              std::vector<Flag>{
                  {"service", "NS/SERVICE", "One Service or ServiceEntry, in detail. Default: all"},
                  {"--from", "NS/POD", "The only client; a workload's name selects its first pod"},
                  {"--clients", "SELECTOR", "The clients are the pods with these labels"},
                  {"--clients-namespace", "NAME", "The clients are in this namespace"},
                  {"--rates", "FILE", "Each Service's clients, with their requests or bytes a second"},
                  {"--price-per-gb", "PRICE", "Of cross-zone bytes, both directions together (default 0.02)"},
                  {"--max-load", "N", "Flag endpoints above N times the mean, and suggest the best routing below it"},
                  {"--detail", "", "Show each Service's matrix and endpoints", Arity::kNoValue},
                  {"--port", "NUMBER", "The Service's port that is called (default: its first)"},
                  {"--subset", "NAME", "The DestinationRule subset that is called"},
                  {"--remote", "NAME=PATH", "Another cluster of the same mesh; repeatable", Arity::kMany},
                  {"--cluster-name", "NAME", "This cluster's name in the mesh (default Kubernetes)"},
                  {"--istio-version", "1.N", "Default: from the istiod or proxy image"},
                  make_output_flag({"table", "json", "envoy"})} +
              get_input_flags() + get_simulation_flags(),
          .run = run_traffic};
}

const CommandRegistration kTrafficCommand(describe_traffic);

}  // namespace
}  // namespace zonal::cli
