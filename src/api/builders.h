// Builders that create objects in code, for library users and tests. docs/library.md has an example.
//
// Quantities use the manifest syntax; an invalid quantity throws an InputError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/node.h"
#include "api/pod.h"

namespace zonal::api {

// Defaults: the hostname label, 4 CPUs, 16Gi of memory and a limit of 110 pods.
class NodeBuilder {
 public:
  explicit NodeBuilder(std::string_view name);

  NodeBuilder& label(std::string_view key, std::string_view value);
  NodeBuilder& zone(std::string_view name) { return label(kZoneLabel, name); }
  NodeBuilder& allocatable(std::string_view resource, std::string_view quantity);
  NodeBuilder& taint(std::string_view key, Effect effect = Effect::kNoSchedule, std::string_view value = {});
  NodeBuilder& cordoned();
  NodeBuilder& image(std::string_view name, std::int64_t bytes);

  [[nodiscard]] Node build() const { return node_; }

 private:
  Node node_;
};

// Defaults: DoNotSchedule with maxSkew 1.
class SpreadBuilder {
 public:
  SpreadBuilder(std::string_view topology_key, const Labels& match_labels);

  SpreadBuilder& max_skew(std::int32_t skew);
  SpreadBuilder& min_domains(std::int32_t count);
  SpreadBuilder& schedule_anyway();
  SpreadBuilder& honor_taints();
  SpreadBuilder& ignore_affinity();
  SpreadBuilder& match_label_key(std::string_view key);

  [[nodiscard]] SpreadConstraint build() const { return constraint_; }

 private:
  SpreadConstraint constraint_;
};

// Defaults: a required term for the pod's own namespace.
class TermBuilder {
 public:
  TermBuilder(std::string_view topology_key, const Labels& match_labels);

  TermBuilder& preferred(std::int32_t weight);
  TermBuilder& in_namespace(std::string_view name);
  TermBuilder& in_namespaces(const Labels& match_labels);

  [[nodiscard]] AffinityTerm build() const { return term_; }

 private:
  AffinityTerm term_;
};

// Defaults: a Pending pod with one container and no requests.
class PodBuilder {
 public:
  explicit PodBuilder(std::string_view name, std::string_view ns = "default");

  PodBuilder& named(std::string_view name);  // Sets the name, to build another replica.
  PodBuilder& label(std::string_view key, std::string_view value);
  PodBuilder& on(std::string_view node);  // Makes the pod Running and Ready on `node`.
  PodBuilder& request(std::string_view resource, std::string_view quantity);
  PodBuilder& image(std::string_view name);
  PodBuilder& host_port(std::int32_t port);
  PodBuilder& priority(std::int32_t value);
  PodBuilder& claim(std::string_view name);
  PodBuilder& node_selector(std::string_view key, std::string_view value);
  PodBuilder& prefer_nodes(const Labels& match_labels, std::int32_t weight);
  PodBuilder& tolerate(std::string_view taint_key);
  PodBuilder& spread(const SpreadBuilder& constraint);
  PodBuilder& affinity(const TermBuilder& term);
  PodBuilder& anti_affinity(const TermBuilder& term);

  // Successive pods share one PodSpec if only the name, labels, claims or node changed between the calls.
  [[nodiscard]] Pod build() const { return pod_; }

 private:
  PodSpec& get_mutable_spec();

  Pod pod_;
};

}  // namespace zonal::api
