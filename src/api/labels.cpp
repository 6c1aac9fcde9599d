#include "api/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace zonal::api {
namespace {

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

constexpr bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
constexpr bool is_alphanumeric(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

}  // namespace

Labels::Labels(std::initializer_list<std::pair<std::string_view, std::string_view>> entries) {
  for (const auto& [key, value] : entries) set(key, value);
}

const std::string* Labels::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

std::string_view Labels::get(std::string_view key) const {
  const std::string* value = find(key);
  return value != nullptr ? std::string_view(*value) : std::string_view();
}

bool Labels::contains(const Labels& subset) const { return std::ranges::includes(entries_, subset.entries_); }

void Labels::set(std::string_view key, std::string_view value) {
  const auto position = std::ranges::lower_bound(entries_, key, std::less{}, &Entry::first);
  if (position != entries_.end() && position->first == key) {
    position->second = value;
  } else {
    entries_.emplace(position, key, value);
  }
}

void Labels::erase(std::string_view key) {
  std::erase_if(entries_, [key](const Entry& entry) { return entry.first == key; });
}

SharedLabels share_labels(Labels labels) { return std::make_shared<const Labels>(std::move(labels)); }

const SharedLabels& get_empty_labels() {
  // A non-owning shared_ptr, so that threads that copy it do not contend on a reference count.
  static const Labels empty;
  static const SharedLabels shared(SharedLabels(), &empty);
  return shared;
}

std::string_view get_name(Operator op) {
  constexpr std::array kNames{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  return kNames[static_cast<std::size_t>(op)];
}

bool Requirement::matches_value(std::optional<std::string_view> value) const {
  const auto is_listed = [&] { return value && std::ranges::find(values, *value) != values.end(); };
  switch (op) {
    case Operator::kIn: return is_listed();
    case Operator::kNotIn: return !is_listed();
    case Operator::kExists: return value.has_value();
    case Operator::kDoesNotExist: return !value;
    case Operator::kGt:
    case Operator::kLt: break;
  }
  if (!value || values.size() != 1) return false;
  const auto number = parse_integer(*value);
  const auto bound = parse_integer(values.front());
  return number && bound && (op == Operator::kGt ? *number > *bound : *number < *bound);
}

bool Requirement::matches(const Labels& labels) const {
  const std::string* value = labels.find(key);
  return matches_value(value != nullptr ? std::optional<std::string_view>(*value) : std::nullopt);
}

Selector Selector::from_labels(const Labels& labels) {
  Selector selector;
  selector.requirements.reserve(labels.size());
  for (const auto& [key, value] : labels) selector.requirements.push_back({key, Operator::kIn, {value}});
  return selector;
}

bool Selector::matches(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&](const Requirement& each) { return each.matches(labels); });
}

void Selector::add(const Selector& other) {
  for (const Requirement& each : other.requirements) {
    if (std::ranges::find(requirements, each) == requirements.end()) requirements.push_back(each);
  }
}

std::string to_string(const Requirement& requirement) {
  const auto& [key, op, values] = requirement;
  const std::string list = fmt::format("{}", fmt::join(values, ","));
  const bool single = values.size() == 1;
  switch (op) {
    case Operator::kIn: return single ? key + "=" + list : fmt::format("{} in ({})", key, list);
    case Operator::kNotIn: return single ? key + "!=" + list : fmt::format("{} notin ({})", key, list);
    case Operator::kExists: return key;
    case Operator::kDoesNotExist: return "!" + key;
    case Operator::kGt: return key + ">" + list;
    case Operator::kLt: return key + "<" + list;
  }
  return key;
}

std::string to_string(const Selector& selector) {
  std::string text;
  for (const Requirement& each : selector.requirements) text.append(text.empty() ? "" : ",").append(to_string(each));
  return text;
}

std::string to_string(const NodeTerms& terms) {
  std::string text;
  for (const NodeTerm& term : terms) {
    Selector all{term.labels};
    all.add({term.fields});
    text.append(text.empty() ? "" : " or ").append(all.empty() ? "(an empty term)" : to_string(all));
  }
  return text;
}

bool is_label_value(std::string_view text) {
  const auto is_allowed = [](char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  return text.empty() || (text.size() <= 63 && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
                          std::ranges::all_of(text, is_allowed));
}

bool is_label_key(std::string_view text) {
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    const auto is_allowed = [](char c) { return is_lower_or_digit(c) || c == '-' || c == '.'; };
    if (slash == 0 || slash > 253 || !std::ranges::all_of(text.substr(0, slash), is_allowed)) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_value(text);
}

}  // namespace zonal::api
