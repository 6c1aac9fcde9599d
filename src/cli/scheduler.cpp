#include "cli/connection.h"
#include "live/lab/session.h"
#include "live/scheduler/service.h"

namespace zonal::cli {
namespace {

using live::scheduler::SchedulerOptions;

void apply_election_flags(const Arguments& arguments, live::scheduler::LeaderElectionOptions& election) {
  election.enabled = arguments.is_enabled("--leader-elect", election.enabled);
  election.ns = arguments.get_string("--leader-elect-resource-namespace", election.ns);
  election.name = arguments.get_string("--leader-elect-resource-name", election.name);
  election.lease_duration = arguments.get_duration("--leader-elect-lease-duration").value_or(election.lease_duration);
  election.renew_deadline = arguments.get_duration("--leader-elect-renew-deadline").value_or(election.renew_deadline);
  election.retry_period = arguments.get_duration("--leader-elect-retry-period").value_or(election.retry_period);
}

SchedulerOptions read_scheduler_options(const Arguments& arguments) {
  SchedulerOptions settings = arguments.has_value("--config")
                                  ? live::scheduler::read_scheduler_options(arguments.get_string("--config"))
                                  : SchedulerOptions{};
  const std::string kubeconfig = arguments.get_string("--kubeconfig", settings.connection.kubeconfig);
  settings.connection = read_connect_options(arguments);
  settings.connection.kubeconfig = kubeconfig;
  settings.shadow = arguments.is_enabled("--shadow");
  settings.listen = arguments.get_string("--listen");
  settings.qps = arguments.get_number("--kube-api-qps").value_or(settings.qps);
  settings.burst =
      static_cast<int>(arguments.get_integer("--kube-api-burst", 1, 1'000'000'000).value_or(settings.burst));
  apply_election_flags(arguments, settings.election);
  finalize_options(settings, arguments.has_value("--scheduler-name")
                                 ? std::optional(arguments.get_string("--scheduler-name"))
                                 : std::nullopt);
  return settings;
}

ExitStatus run_scheduler(const Arguments& arguments) {
  const SchedulerOptions settings = read_scheduler_options(arguments);
  const live::lab::SignalHandler signal_handler;
  return live::scheduler::run_scheduler(settings, signal_handler.get_stop_token()) > 0 ? ExitStatus::kFindings
                                                                                       : ExitStatus::kClean;
}

Command describe_scheduler() {
  constexpr auto kSwitch = Flag::Arity::kNoValue;
  const std::vector<Flag> flags{
      {"--scheduler-name", "NAME", "The schedulerName to serve (default: zonal), or to shadow (default-scheduler)"},
      {"--shadow", "", "Write nothing, and report another scheduler's binds that zonal would have ruled out", kSwitch},
      {"--config", "FILE", "A KubeSchedulerConfiguration; flags override it"},
      {"--listen", "HOST:PORT", "Serve /healthz, /readyz and /metrics there, over plain HTTP"},
      {"--kube-api-qps", "N", "Writes each second (default: 500; 0 for no limit)"},
      {"--kube-api-burst", "N", "Writes in one burst (default: 1000)"},
      {"--leader-elect", "", "Schedule only while holding a Lease (default: true)", kSwitch},
      {"--leader-elect-resource-namespace", "NAME", "The Lease's namespace (default: kube-system)"},
      {"--leader-elect-resource-name", "NAME", "The Lease's name (default: the scheduler's)"},
      {"--leader-elect-lease-duration", "DURATION", "How long a standby waits for a silent leader (default: 15s)"},
      {"--leader-elect-renew-deadline", "DURATION", "How long a leader goes on without renewing (default: 10s)"},
      {"--leader-elect-retry-period", "DURATION", "The time between renewals (default: 2s)"}};
  return {.name = "scheduler",
          .help_order = 120,
          .summary = "Schedule a live cluster's pods",
          .examples =
              "  zonal scheduler --shadow\n"
              "  zonal scheduler --listen 127.0.0.1:10251",
          .flags = flags + get_connection_flags(),
          .run = run_scheduler};
}

const CommandRegistration kSchedulerCommand(describe_scheduler);

}  // namespace
}  // namespace zonal::cli
