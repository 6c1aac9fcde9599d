// Finds what the API server would reject: invalid fields, invalid time zones, and anti-affinity that an admission
// plugin forbids.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "advise/checks/check_internal.h"
#include "base/abseil.h"
#include "base/json.h"
#include "model/reasons/check.h"
#include "simulate/admission/admission.h"

namespace zonal::advise {
namespace {

// The API server's validation rule, which also prevents `name` from being a path outside the time zone database.
bool is_time_zone_name(std::string_view name) {
  constexpr std::size_t kMaxPartLength = 14;
  const auto is_allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("._+-").contains(c);
  };
  for (const auto each : std::views::split(name, '/')) {
    const std::string_view part(each.begin(), each.end());
    if (part.empty() || part.size() > kMaxPartLength || part == "." || part == ".." || part.starts_with('-') ||
        !std::ranges::all_of(part, is_allowed)) {
      return false;
    }
  }
  return !name.empty() && name != "Local" && name != "localtime";
}

bool is_known_time_zone(const std::string& name) {
  absl::TimeZone zone;
  return absl::LoadTimeZone(name, &zone);
}

void check_time_zone(const api::Workload& job, FindingCollector& findings, CheckResult& result) {
  const ObjectRef subject = make_object_ref("CronJob", job.meta);
  // An already stored CronJob is allowed to keep TZ in its schedule.
  if (JsonParser parser; !job.meta.is_stored() && !job.text.empty() &&
                         parser.parse(job.text)["spec"]["schedule"].get_view().contains("TZ")) {
    findings.add("time-zone-invalid", Severity::kError, subject, CheckReason::kScheduleHasTimeZone);
  }
  if (!job.job.time_zone) return;
  const std::string& name = *job.job.time_zone;
  const bool is_well_formed = is_time_zone_name(name);
  if (is_well_formed && is_known_time_zone(name)) return;
  // Some systems have no time zone database, and some omit the legacy names that Kubernetes still accepts.
  if (is_well_formed && !is_known_time_zone("US/Eastern")) {
    result.unchecked.emplace_back(CheckReason::kTimeZoneDatabaseMissing, name, subject.get_key());
    ++result.unknown_count;
    return;
  }
  findings.add("time-zone-invalid", Severity::kError, subject,
               {CheckReason::kTimeZoneUnknown, fmt::format("{:.64}", name), job.meta.is_stored()});
}

}  // namespace

void check_specs(api::Objects& objects, const simulate::SimulationOptions& options, FindingCollector& findings,
                 CheckResult& result) {
  // A stored object was accepted by the API server, possibly under an older version's rules.
  const auto report_if_rejected = [&](const ObjectRef& subject, const api::PodSpec& spec, bool is_new) {
    if (!is_new) return false;
    for (const std::string& problem : spec.rejected)
      findings.add("spec-rejected", Severity::kError, subject, {CheckReason::kSpecRejected, problem});
    return !spec.rejected.empty();
  };
  const auto check_anti_affinity_admission = [&](const ObjectRef& subject, const api::PodSpec& spec) {
    if (const auto rejection = options.limits_anti_affinity ? simulate::check_anti_affinity_limit(spec) : std::nullopt)
      findings.add("anti-affinity-refused", Severity::kError, subject, {CheckReason::kCreationRejected, *rejection});
  };

  std::erase_if(objects.all<api::Workload>(), [&](const auto& workload) {
    const ObjectRef subject = make_object_ref(get_name(workload->kind), workload->meta);
    if (workload->kind == api::WorkloadKind::kCronJob && findings.is_in_scope(subject.ns))
      check_time_zone(*workload, findings, result);
    const bool has_parent = workload->meta.owner && (workload->kind == api::WorkloadKind::kReplicaSet ||
                                                     workload->kind == api::WorkloadKind::kJob);
    if (!has_parent && !workload->job.finished) check_anti_affinity_admission(subject, *workload->pod.spec);
    return report_if_rejected(subject, *workload->pod.spec,
                              !workload->meta.is_stored() || workload->replaced_template.has_value());
  });
  std::erase_if(objects.all<api::Pod>(), [&](const auto& pod) {
    if (pod->meta.is_stored()) return false;
    const ObjectRef subject = make_object_ref("Pod", pod->meta);
    if (!pod->meta.owner) check_anti_affinity_admission(subject, *pod->spec);
    return report_if_rejected(subject, *pod->spec, true);
  });
}

}  // namespace zonal::advise
