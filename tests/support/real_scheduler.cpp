#include "support/real_scheduler.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "live/lab/lab.h"
#include "support/harness.h"

namespace zonal::test {
namespace {

using namespace std::chrono_literals;
using live::lab::Component;

// Returns field `name` of a structured log line. A value is quoted unless it is a number.
std::string get_log_field(const std::string& line, const std::string& name) {
  std::size_t at = line.find(" " + name + "=");
  if (at == std::string::npos) return {};
  at += name.size() + 2;
  if (line[at] != '"') return line.substr(at, line.find(' ', at) - at);
  std::string value;
  for (++at; at < line.size() && line[at] != '"'; ++at) value += line[line[at] == '\\' ? ++at : at];
  return value;
}

}  // namespace

std::string to_string(const SchedulingDecision& decision) {
  std::string text;
  for (const std::string& node : decision.feasible) text += "feasible " + node + "\n";
  for (const auto& [name, score] : decision.scores) text += fmt::format("score {} {}\n", name, score);
  if (!decision.message.empty()) text += decision.message + "\n";
  for (const std::string& victim : decision.victims)
    text += fmt::format("evict {} on {}\n", victim, decision.preemption_node);
  return text;
}

RealScheduler::RealScheduler(live::lab::ControlPlane& plane, const std::string& config) : plane_(plane) {
  live::lab::write_scheduler_config(plane, config);
  // Asynchronous preemption selects the same victims, but would log them after the decision.
  plane.start(Component::kScheduler,
              {"--config=scheduler.json", "--feature-gates=SchedulerAsyncPreemption=false",
               "--vmodule=schedule_one=10,eventhandlers=4,preemption=2,binder=4,framework=3,default_binder=3"});
  log_ = FileDescriptor(::open(plane.get_log_path(Component::kScheduler).c_str(), O_RDONLY | O_CLOEXEC));
}

RealScheduler::~RealScheduler() { plane_.kill(Component::kScheduler); }

std::string RealScheduler::read_log_line() {
  const auto has_line = [this] { return contains(unread_, "\n") || contains(unread_ += log_.read_to_end(), "\n"); };
  plane_.wait_until("kube-scheduler's log", has_line, 1min, 1ms);
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  if (contains(line, " event for ")) events_.push_back(line);
  return line;
}

SchedulingDecision RealScheduler::wait_for_decision(const std::string& key) {
  SchedulingDecision decision;
  while (true) {
    const std::string line = read_log_line();
    if (get_log_field(line, "preemptor") == key && contains(line, "preempted victim")) {
      decision.victims.insert(get_log_field(line, "victim"));
      decision.preemption_node = get_log_field(line, "node");
    }
    if (get_log_field(line, "pod") != key) continue;
    if (contains(line, "Plugin scored node for pod") || contains(line, "Calculated node's final score")) {
      const std::string node = get_log_field(line, "node");
      const std::string plugin = get_log_field(line, "plugin");
      const std::int64_t score = std::stoll(get_log_field(line, "score"));
      decision.feasible.insert(node);
      if (score != 0) decision.scores[node + " " + (plugin.empty() ? "total" : plugin)] = score;
    } else if (contains(line, "Unable to schedule pod") || contains(line, "Error scheduling pod")) {
      decision.message = get_log_field(line, "err");
      return decision;
    } else if (contains(line, "Attempting to bind pod to node") || contains(line, "BindPodVolumes")) {
      decision.feasible.insert(get_log_field(line, "node"));
      return decision;
    }
  }
}

void RealScheduler::wait_for_event(std::string_view event, const std::string& key) {
  const auto is_match = [&](const std::string& line) {
    return contains(line, event) && get_log_field(line, "pod") == key;
  };
  while (std::ranges::none_of(events_, is_match)) read_log_line();
  std::erase_if(events_, is_match);
}

}  // namespace zonal::test
