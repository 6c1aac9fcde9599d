// zonal lab verify: runs one outage on a real control plane, and compares the result with the prediction.
#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "cli/inputs.h"
#include "cli/lab/lab_flags.h"
#include "input/atomic_file.h"
#include "kube/snapshot/snapshot.h"
#include "live/lab/session.h"
#include "live/lab/verify.h"
#include "report/assumptions.h"
#include "report/table/terminal.h"
#include "simulate/failure_target.h"

namespace zonal::cli {
namespace {

namespace lab = live::lab;
using namespace std::chrono_literals;
using report::TextStyle;
using report::to_rounded_seconds;

constexpr int kDefaultSpeed = 10;

struct VerificationResult {
  std::string scenario;
  std::string mode;
  int speed = 1;
  Time duration{};
  Time lag{};
  std::vector<lab::WorkloadComparison> workloads;

  [[nodiscard]] std::int64_t count_differences() const {
    return std::ranges::count(workloads, false, &lab::WorkloadComparison::agrees);
  }
};

void write_ready_summary(const ReadySummary& summary, JsonWriter& out) {
  out.begin_object().write_field("readyBefore", summary.ready_before).write_field("readyMin", summary.ready_min);
  out.write_field("readyAfter", summary.ready_after).write_field("pending", summary.pending);
  out.write_field("recoveredAt",
                  summary.recovered_at ? std::optional(to_rounded_seconds(*summary.recovered_at)) : std::nullopt);
  out.end_object();
}

std::string format_verification_json(const VerificationResult& result) {
  JsonWriter out(3);
  out.begin_object()
      .write_field("name", result.scenario)
      .write_field("mode", result.mode)
      .write_field("speed", result.speed);
  out.write_field("seconds", to_rounded_seconds(result.duration))
      .write_field("lagSeconds", to_rounded_seconds(result.lag))
      .write_field("differences", result.count_differences());
  out.write_key("workloads").begin_object();
  for (const lab::WorkloadComparison& each : result.workloads) {
    out.write_key(each.workload)
        .begin_object()
        .write_field("agrees", each.agrees)
        .write_field("certain", each.is_deterministic)
        .write_field("byRace", each.needs_write_race);
    out.write_field("verdict", each.verdict ? std::optional(get_name(*each.verdict)) : std::nullopt);
    write_ready_summary(each.predicted, out.write_key("predicted"));
    write_ready_summary(each.observed, out.write_key("real"));
    out.end_object();
  }
  return out.end_object().end_object().take_text() + "\n";
}

std::string format_ready_summary(const ReadySummary& summary) {
  std::string text = fmt::format("{} > {} > {}", summary.ready_before, summary.ready_min, summary.ready_after);
  if (summary.recovered_at > 0s) text += fmt::format(" at {:.0f}s", to_rounded_seconds(*summary.recovered_at));
  return summary.pending == 0 ? text : fmt::format("{}, {} pending", text, summary.pending);
}

std::string format_verification_table(const VerificationResult& result) {
  const report::TerminalStyle style = report::TerminalStyle::detect_for_stdout();
  const std::string workload_count_text = format_count(std::ssize(result.workloads), "workload");
  const std::string headline =
      result.count_differences() == 0
          ? fmt::format("The real control plane did as predicted, for {} that the outage touched.", workload_count_text)
          : fmt::format("The real control plane did not do as predicted, for {} of {}.", result.count_differences(),
                        workload_count_text);
  report::Table table({"WORKLOAD", "VERDICT", "PREDICTED", "REAL", ""});
  for (const lab::WorkloadComparison& each : result.workloads) {
    table.add_row({each.workload, std::string(each.verdict ? get_name(*each.verdict) : "untouched"),
                   format_ready_summary(each.predicted), format_ready_summary(each.observed),
                   !each.agrees ? report::Table::Cell("differs", TextStyle::kBad)
                                : report::Table::Cell(each.needs_write_race   ? "by a race"
                                                      : each.is_deterministic ? "same"
                                                                              : "possible",
                                                      TextStyle::kGood)});
  }
  const bool any_race = !std::ranges::all_of(result.workloads, &lab::WorkloadComparison::is_deterministic);
  return style.colorize(result.count_differences() == 0 ? TextStyle::kGood : TextStyle::kBad, headline) + "\n\n" +
         (result.workloads.empty() ? "" : table.render(style) + "\n") +
         report::wrap_text(fmt::format(
             "Failed {} ({}) for {:.0f}s, with timers {} times shorter. Figures are ready pods: before > fewest > "
             "after.{}",
             result.scenario, result.mode, to_rounded_seconds(result.duration), result.speed,
             any_race ? " Possible: ties and races allow several ends, and the simulation can reach this one." : ""));
}

void save_snapshot(kube::Client& client, const std::string& path) {
  input::AtomicFileWriter file(path);
  kube::Snapshot snapshot;
  snapshot.add_cluster(client);
  snapshot.write(kube::Snapshot::Format::kJson, file);
}

ExitStatus run_lab_verify(const Arguments& arguments) {
  const bool is_json = arguments.get_choice("--output", {"table", "json"}) == "json";
  if (!arguments.has_value("--filename") && !arguments.is_enabled("--live")) {
    throw api::InputError("give manifests or a snapshot with -f, or copy the current cluster with --live");
  }
  lab::LabOptions options = read_lab_options(arguments, kDefaultSpeed);
  VerificationResult result{.mode = arguments.get_choice("--mode", {"unreachable", "deleted"}), .speed = options.speed};
  lab::Outage outage{.horizon = arguments.get_duration("--horizon").value_or(30min) / options.speed};
  if (result.mode == "deleted")
    outage.delete_after = arguments.get_duration("--delete-after").value_or(60s) / options.speed;
  const simulate::SimulationOptions settings = read_simulation_options(arguments);
  const lab::Manifests manifests = read_manifests(arguments);
  const auto resolve_target = [&](const api::Objects& objects) {
    std::vector<std::string> zones = arguments.get_values("--zone");
    if (zones.empty() && !arguments.has_value("--node")) zones = {lab::find_busiest_zone(objects)};
    const simulate::SimulatedCluster simulated(objects, settings);
    const simulate::FailureTarget target =
        simulate::make_combined_target(simulated, zones, arguments.get_values("--node"));
    result.scenario = target.name;
    outage.nodes.clear();
    for (const auto node : target.get_nodes(simulated))
      outage.nodes.push_back(simulated.cluster().nodes()[node].object->meta.name);
  };
  resolve_target(manifests.to_objects());  // Report a misspelled name before starting the lab.

  const lab::SignalHandler signal_handler;
  options.control_plane.stop = signal_handler.get_stop_token();
  log_message("Starting the lab.");
  lab::Lab running_lab(manifests, options);
  for (const std::string& note : running_lab.notes()) log_message(note);
  running_lab.wait_until_stable();
  api::Pool pool;
  api::Objects before;
  kube::read_cluster(running_lab.get_client(), pool, before);
  before.all<api::SchedulerConfig>() = manifests.to_objects().all<api::SchedulerConfig>();
  before.finish();
  if (arguments.has_value("--save")) save_snapshot(running_lab.get_client(), arguments.get_string("--save"));

  resolve_target(before);
  log_message(fmt::format("Failing {}, and waiting for the controllers.", result.scenario));
  const lab::OutageObservation observed = lab::run_outage(running_lab, before, outage);
  result.duration = observed.duration;
  result.lag = observed.lag;
  if (observed.lag > 2s) {
    log_message(fmt::format(
        "This machine is busy: the lab ran up to {:.0f}s late, and times are compared that much more loosely.",
        to_rounded_seconds(observed.lag)));
  }
  result.workloads = lab::compare_with_drill(before, settings, options.speed, outage, observed);
  print_output(is_json ? format_verification_json(result) : format_verification_table(result));
  return result.count_differences() == 0 ? ExitStatus::kClean : ExitStatus::kFindings;
}

const CommandRegistration kLabVerifyCommand([] {
  return Command{
      .name = "lab verify",
      .help_order = 114,
      .summary = "Run an outage for real, and print the prediction beside it",
      .examples =
          "  zonal lab verify -f app.yaml\n"
          "  zonal lab verify -f cluster.json --zone eu-west-1a --mode deleted",
      .flags = std::vector<Flag>{{"--zone", "ZONE", "What fails; repeatable (default: the zone with the most pods)",
                                  Flag::Arity::kMany},
                                 {"--node", "NAME", "The same, for a node", Flag::Arity::kMany},
                                 {.names = "--mode",
                                  .value_name = "MODE",
                                  .help = "unreachable (default) or deleted",
                                  .choices = {"unreachable", "deleted"}},
                                 {"--delete-after", "TIME", "When the Nodes are deleted, before --speed (default 60s)"},
                                 {"--horizon", "TIME", "Wait no longer, before --speed (default 30m)"},
                                 {"--save", "FILE", "Keep a snapshot of the lab from just before the failure"},
                                 make_output_flag()} +
               get_lab_flags(kDefaultSpeed) + get_simulation_flags(),
      .run = run_lab_verify};
});

}  // namespace
}  // namespace zonal::cli
