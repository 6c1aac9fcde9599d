#include "schedule/filter_rule.h"

#include <array>

namespace zonal::schedule {
namespace {

using api::Plugin;

struct ReasonMessage {
  Plugin plugin;
  std::string_view text;
};

constexpr std::array<ReasonMessage, 19> kReasonMessages{{
    {Plugin::kNodeAffinity, "node(s) didn't satisfy plugin(s) [NodeAffinity]"},
    {Plugin::kNodeUnschedulable, "node(s) were unschedulable"},
    {Plugin::kTaintToleration, "node(s) had untolerated taint(s)"},
    {Plugin::kNodeAffinity, "node(s) didn't match scheduler-enforced node affinity"},
    {Plugin::kNodeAffinity, "node(s) didn't match Pod's node affinity/selector"},
    {Plugin::kNodePorts, "node(s) didn't have free ports for the requested pod ports"},
    {Plugin::kNodeResourcesFit, "Insufficient "},
    {Plugin::kVolumeRestrictions, "node(s) had no available disk"},
    {Plugin::kVolumeRestrictions,
     "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another "
     "pod"},
    {Plugin::kNodeVolumeLimits, "node(s) exceed max volume count"},
    {Plugin::kVolumeBinding, "node(s) didn't match PersistentVolume's node affinity"},
    {Plugin::kVolumeBinding, "node(s) didn't find available persistent volumes to bind"},
    {Plugin::kVolumeBinding, "node(s) did not have enough free storage"},
    {Plugin::kVolumeZone, "node(s) had no available volume zone"},
    {Plugin::kPodTopologySpread, "node(s) didn't match pod topology spread constraints (missing required label)"},
    {Plugin::kPodTopologySpread, "node(s) didn't match pod topology spread constraints"},
    {Plugin::kInterPodAffinity, "node(s) didn't match pod affinity rules"},
    {Plugin::kInterPodAffinity, "node(s) didn't match pod anti-affinity rules"},
    {Plugin::kInterPodAffinity, "node(s) didn't satisfy existing pods anti-affinity rules"},
}};

}  // namespace

Plugin FilterRule::get_plugin() const { return kReasonMessages[static_cast<std::size_t>(reason)].plugin; }

std::string format_reason(const FilterRule& rule, const cluster::CapacityTable& capacity) {
  std::string text(kReasonMessages[static_cast<std::size_t>(rule.reason)].text);
  const auto* insufficient = rule.get_if<InsufficientResource>();
  if (insufficient == nullptr) return text;
  return insufficient->demand.resource == cluster::ResourceId::kPods
             ? "Too many pods"
             : text.append(capacity.get_name(insufficient->demand.resource));
}

}  // namespace zonal::schedule
