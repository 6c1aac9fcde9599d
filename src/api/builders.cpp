#include "api/builders.h"

#include "base/error.h"

namespace zonal::api {
namespace {

Quantity parse_quantity_or_throw(std::string_view text) {
  if (const auto quantity = Quantity::parse(text)) return *quantity;
  throw InputError("\"" + std::string(text) + "\" is not a quantity");
}

void set_label(Meta& meta, std::string_view key, std::string_view value) {
  Labels labels = *meta.labels;
  labels.set(key, value);
  meta.labels = share_labels(std::move(labels));
}

void add_term(PodAffinity& affinity, AffinityTerm term) {
  (term.weight == 0 ? affinity.required : affinity.preferred).push_back(std::move(term));
}

}  // namespace

NodeBuilder::NodeBuilder(std::string_view name) : node_{.meta = {.name = std::string(name)}} {
  label(kHostnameLabel, name).allocatable(kCpu, "4").allocatable(kMemory, "16Gi").allocatable(kPods, "110");
}
NodeBuilder& NodeBuilder::label(std::string_view key, std::string_view value) {
  set_label(node_.meta, key, value);
  return *this;
}
NodeBuilder& NodeBuilder::allocatable(std::string_view resource, std::string_view quantity) {
  node_.allocatable[resource] = parse_quantity_or_throw(quantity);
  return *this;
}
NodeBuilder& NodeBuilder::taint(std::string_view key, Effect effect, std::string_view value) {
  node_.taints.push_back({std::string(key), std::string(value), effect});
  return *this;
}
NodeBuilder& NodeBuilder::cordoned() {
  node_.unschedulable = true;
  return *this;
}
NodeBuilder& NodeBuilder::image(std::string_view name, std::int64_t bytes) {
  node_.images.push_back({hash_image_name(name), bytes});
  return *this;
}

SpreadBuilder::SpreadBuilder(std::string_view topology_key, const Labels& match_labels)
    : constraint_{.topology_key = std::string(topology_key), .selector = Selector::from_labels(match_labels)} {}
SpreadBuilder& SpreadBuilder::max_skew(std::int32_t skew) {
  constraint_.max_skew = skew;
  return *this;
}
SpreadBuilder& SpreadBuilder::min_domains(std::int32_t count) {
  constraint_.min_domains = count;
  return *this;
}
SpreadBuilder& SpreadBuilder::schedule_anyway() {
  constraint_.hard = false;
  return *this;
}
SpreadBuilder& SpreadBuilder::honor_taints() {
  constraint_.honor_taints = true;
  return *this;
}
SpreadBuilder& SpreadBuilder::ignore_affinity() {
  constraint_.honor_affinity = false;
  return *this;
}
SpreadBuilder& SpreadBuilder::match_label_key(std::string_view key) {
  constraint_.match_label_keys.emplace_back(key);
  return *this;
}

TermBuilder::TermBuilder(std::string_view topology_key, const Labels& match_labels)
    : term_{.selector = Selector::from_labels(match_labels), .topology_key = std::string(topology_key)} {}
TermBuilder& TermBuilder::preferred(std::int32_t weight) {
  term_.weight = weight;
  return *this;
}
TermBuilder& TermBuilder::in_namespace(std::string_view name) {
  term_.namespaces.emplace_back(name);
  return *this;
}
TermBuilder& TermBuilder::in_namespaces(const Labels& match_labels) {
  term_.namespace_selector = Selector::from_labels(match_labels);
  return *this;
}

PodBuilder::PodBuilder(std::string_view name, std::string_view ns)
    : pod_{.meta = {.name = std::string(name), .ns = std::string(ns)},
           .spec = std::make_shared<const PodSpec>(PodSpec{.containers = {{.name = "main"}}})} {}

// Copies the spec on write, so that pods already built are not modified.
PodSpec& PodBuilder::get_mutable_spec() {
  auto copy = std::make_shared<PodSpec>(*pod_.spec);
  pod_.spec = copy;
  return *copy;
}

PodBuilder& PodBuilder::named(std::string_view name) {
  pod_.meta.name = name;
  return *this;
}
PodBuilder& PodBuilder::label(std::string_view key, std::string_view value) {
  set_label(pod_.meta, key, value);
  return *this;
}
PodBuilder& PodBuilder::on(std::string_view node) {
  pod_.node = node;
  pod_.ready = !node.empty();
  pod_.phase = node.empty() ? Phase::kPending : Phase::kRunning;
  return *this;
}
PodBuilder& PodBuilder::request(std::string_view resource, std::string_view quantity) {
  get_mutable_spec().containers[0].requests[resource] = parse_quantity_or_throw(quantity);
  return *this;
}
PodBuilder& PodBuilder::image(std::string_view name) {
  get_mutable_spec().containers[0].image = name;
  return *this;
}
PodBuilder& PodBuilder::host_port(std::int32_t port) {
  get_mutable_spec().containers[0].host_ports.push_back({port});
  return *this;
}
PodBuilder& PodBuilder::priority(std::int32_t value) {
  get_mutable_spec().priority = value;
  return *this;
}
PodBuilder& PodBuilder::claim(std::string_view name) {
  pod_.claims.emplace_back(name);
  return *this;
}
PodBuilder& PodBuilder::node_selector(std::string_view key, std::string_view value) {
  get_mutable_spec().node_selector.set(key, value);
  return *this;
}
PodBuilder& PodBuilder::prefer_nodes(const Labels& match_labels, std::int32_t weight) {
  get_mutable_spec().node_affinity.preferred.push_back({weight, {Selector::from_labels(match_labels).requirements}});
  return *this;
}
PodBuilder& PodBuilder::tolerate(std::string_view taint_key) {
  get_mutable_spec().tolerations.push_back({.key = std::string(taint_key), .any_value = true});
  return *this;
}
PodBuilder& PodBuilder::spread(const SpreadBuilder& constraint) {
  get_mutable_spec().spread.push_back(constraint.build());
  return *this;
}
PodBuilder& PodBuilder::affinity(const TermBuilder& term) {
  add_term(get_mutable_spec().affinity, term.build());
  return *this;
}
PodBuilder& PodBuilder::anti_affinity(const TermBuilder& term) {
  add_term(get_mutable_spec().anti_affinity, term.build());
  return *this;
}

}  // namespace zonal::api
