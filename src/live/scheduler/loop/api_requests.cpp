#include "live/scheduler/loop/api_requests.h"

#include <fmt/core.h>

#include "base/json_writer.h"
#include "live/scheduler/log.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;
using kube::Request;

constexpr std::size_t kMaxNoteLength = 1024;
constexpr std::size_t kMaxNameLength = 253;

std::string get_pod_path(std::string_view key, std::string_view subresource = {}) {
  static const kube::Resource pods = kube::get_resource("Pod");
  const auto [ns, name] = split_key(key);
  return pods.get_path(ns, name, subresource);
}

// Leaves the metadata object open for more fields.
JsonWriter begin_request_body(ResourceVersion version) {
  JsonWriter out;
  out.begin_object().write_key("metadata").begin_object();
  if (version != 0) out.write_field("resourceVersion", std::to_string(version));
  return out;
}

void begin_condition(JsonWriter& out, std::string_view type, std::string_view status, std::string_view reason,
                     std::string_view message) {
  out.write_key("conditions").begin_array().begin_object().write_field("type", type).write_field("status", status);
  out.write_field("reason", reason).write_field("message", message);
}

std::string truncate_note(std::string note) {
  if (note.size() <= kMaxNoteLength) return note;
  std::size_t length = kMaxNoteLength - 4;
  while ((note[length] & 0xC0) == 0x80) --length;  // Avoids splitting a UTF-8 character.
  return note.substr(0, length) + " ...";
}

}  // namespace

Request make_bind_request(const PodRef& pod, ResourceVersion version, std::string_view node) {
  JsonWriter out = begin_request_body(version);
  out.write_field("name", split_key(pod.key).name).write_field("uid", pod.uid).end_object();
  out.write_field("apiVersion", "v1").write_field("kind", "Binding");
  out.write_key("target").begin_object().write_field("kind", "Node").write_field("name", node).end_object();
  return Request::make_create(get_pod_path(pod.key, "binding"), out.end_object().take_text());
}

Request make_status_request(std::string_view key, ResourceVersion version, const PodScheduledStatus& status,
                            bool is_transition) {
  JsonWriter out = begin_request_body(version);
  out.end_object().write_key("status").begin_object().write_key("nominatedNodeName");
  status.nominated.empty() ? out.write_value(std::nullopt) : out.write_value(status.nominated);
  begin_condition(out, "PodScheduled", "False", status.reason, status.message);
  if (is_transition) out.write_field("lastTransitionTime", format_timestamp());
  out.end_object().end_array().end_object().end_object();
  return Request::make_patch(get_pod_path(key, "status"), out.take_text(), kube::PatchType::kStrategic);
}

Request make_disruption_request(const PodRef& victim, std::string_view scheduler_name) {
  JsonWriter out = begin_request_body(0);
  out.write_field("uid", victim.uid).end_object().write_key("status").begin_object();
  begin_condition(out, "DisruptionTarget", "True", "PreemptionByScheduler",
                  fmt::format("{}: preempting to accommodate a higher priority pod", scheduler_name));
  out.write_field("lastTransitionTime", format_timestamp()).end_object().end_array().end_object().end_object();
  return Request::make_patch(get_pod_path(victim.key, "status"), out.take_text(), kube::PatchType::kStrategic);
}

Request make_delete_request(const PodRef& victim) {
  JsonWriter out;
  out.begin_object().write_key("preconditions").begin_object().write_field("uid", victim.uid).end_object().end_object();
  return Request::make_delete(get_pod_path(victim.key), out.take_text());
}

Request make_select_node_request(const api::Claim& claim, ResourceVersion version, std::string_view node) {
  JsonWriter out = begin_request_body(version);
  out.write_key("annotations").begin_object().write_field("volume.kubernetes.io/selected-node", node).end_object();
  return Request::make_patch(kube::get_resource("PersistentVolumeClaim").get_path(claim.meta.ns, claim.meta.name),
                             out.end_object().end_object().take_text());
}

Request make_reserve_volume_request(std::string_view volume, ResourceVersion version, const api::Claim& claim) {
  JsonWriter out = begin_request_body(version);
  out.write_key("annotations")
      .begin_object()
      .write_field("pv.kubernetes.io/bound-by-controller", "yes")
      .end_object()
      .end_object();
  out.write_key("spec").begin_object().write_key("claimRef").begin_object().write_field("apiVersion", "v1");
  out.write_field("kind", "PersistentVolumeClaim")
      .write_field("namespace", claim.meta.ns)
      .write_field("name", claim.meta.name);
  out.write_field("uid", claim.meta.uid).end_object().end_object().end_object();
  return Request::make_patch(kube::get_resource("PersistentVolume").get_path({}, volume), out.take_text());
}

Request make_event_request(const Event& event, std::string_view instance) {
  struct EventFields {
    std::string_view reason, action, type;
  };
  static constexpr EventFields kEventFields[] = {{"Scheduled", "Binding", "Normal"},
                                                 {"FailedScheduling", "Scheduling", "Warning"},
                                                 {"Preempted", "Preempting", "Normal"}};
  static const kube::Resource events = kube::get_resource("Event");
  const auto [reason, action, type] = kEventFields[static_cast<std::size_t>(event.reason)];
  const auto [ns, name] = split_key(event.pod.key);
  const std::string suffix = fmt::format(".{:x}", event.time.time_since_epoch() / 1ns);
  std::string_view stem = name.substr(0, kMaxNameLength - suffix.size());
  stem = stem.substr(0, stem.find_last_not_of(".-") + 1);

  JsonWriter out = begin_request_body(0);
  out.write_field("name", std::string(stem) + suffix)
      .end_object()
      .write_field("eventTime", format_timestamp(event.time));
  out.write_field("reportingController", event.reporter).write_field("reportingInstance", instance);
  out.write_field("reason", reason).write_field("action", action).write_field("type", type);
  out.write_field("note", truncate_note(event.reason == Event::Reason::kScheduled
                                            ? fmt::format("Successfully assigned {} to {}", event.pod.key, event.detail)
                                            : event.detail));
  out.write_key("regarding")
      .begin_object()
      .write_field("apiVersion", "v1")
      .write_field("kind", "Pod")
      .write_field("namespace", ns);
  out.write_field("name", name).write_field("uid", event.pod.uid).end_object();
  return Request::make_create(events.get_path(ns), out.end_object().take_text());
}

}  // namespace zonal::live::scheduler
