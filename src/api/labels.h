// Labels, and label selectors for pods and nodes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace zonal::api {

inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
inline constexpr std::string_view kRegionLabel = "topology.kubernetes.io/region";
inline constexpr std::string_view kBetaZoneLabel = "failure-domain.beta.kubernetes.io/zone";
inline constexpr std::string_view kBetaRegionLabel = "failure-domain.beta.kubernetes.io/region";
inline constexpr std::string_view kNamespaceNameLabel = "kubernetes.io/metadata.name";
inline constexpr std::string_view kTemplateHashLabel = "pod-template-hash";
inline constexpr std::string_view kRevisionHashLabel = "controller-revision-hash";

// A small map, sorted by key. Also holds annotations.
class Labels {
 public:
  using Entry = std::pair<std::string, std::string>;

  Labels() = default;
  Labels(std::initializer_list<std::pair<std::string_view, std::string_view>> entries);

  [[nodiscard]] const std::string* find(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  [[nodiscard]] std::string_view get(std::string_view key) const;  // Empty if missing.
  [[nodiscard]] bool contains(const Labels& subset) const;
  void set(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  void reserve(std::size_t count) { entries_.reserve(count); }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  bool operator==(const Labels&) const = default;

 private:
  std::vector<Entry> entries_;
};

// Replicas share one copy of their labels. Never null.
using SharedLabels = std::shared_ptr<const Labels>;
[[nodiscard]] SharedLabels share_labels(Labels labels);
[[nodiscard]] const SharedLabels& get_empty_labels();

enum class Operator : std::uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };
[[nodiscard]] std::string_view get_name(Operator op);

struct Requirement {
  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  // `value` is nullopt if the label is missing.
  [[nodiscard]] bool matches_value(std::optional<std::string_view> value) const;
  [[nodiscard]] bool matches(const Labels& labels) const;
  auto operator<=>(const Requirement&) const = default;
};

// A conjunction of requirements; an empty selector matches everything. An API field that allows nil, which matches
// nothing, is a std::optional<Selector>.
struct Selector {
  std::vector<Requirement> requirements;

  [[nodiscard]] static Selector from_labels(const Labels& labels);
  [[nodiscard]] bool empty() const { return requirements.empty(); }
  [[nodiscard]] bool matches(const Labels& labels) const;
  void add(const Selector& other);
  bool operator==(const Selector&) const = default;
};

struct NodeTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> fields;  // Only metadata.name.
  bool operator==(const NodeTerm&) const = default;
};

// A node must match one of the terms; an empty term matches no node.
using NodeTerms = std::vector<NodeTerm>;

// In kubectl's syntax, such as "app=web,tier in (a,b)".
[[nodiscard]] std::string to_string(const Requirement& requirement);
[[nodiscard]] std::string to_string(const Selector& selector);
[[nodiscard]] std::string to_string(const NodeTerms& terms);

[[nodiscard]] bool is_label_key(std::string_view text);
[[nodiscard]] bool is_label_value(std::string_view text);

}  // namespace zonal::api
