// Field types that several kinds share.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include "api/decode/internal.h"
#include "base/abseil.h"

namespace zonal::api {
namespace {

// Omits a long value, so that an error message does not echo a block of text pasted into the wrong field.
std::string quote_value(std::string_view text) {
  constexpr std::size_t kMaxLength = 40;
  return text.size() <= kMaxLength ? fmt::format("\"{}\"", text) : std::string("the value");
}

Requirement decode_requirement(Json json, bool for_nodes) {
  Requirement requirement{.key = json["key"].get_string(), .values = json["values"].get_strings()};
  if (!json["operator"]) json.throw_error("operator is missing");
  requirement.op = static_cast<Operator>(
      for_nodes ? decode_choice(json["operator"], {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"})
                : decode_choice(json["operator"], {"In", "NotIn", "Exists", "DoesNotExist"}));
  if (!is_label_key(requirement.key))
    json.throw_error(fmt::format("key: {} is not a label key", quote_value(requirement.key)));

  const std::size_t count = requirement.values.size();
  const std::string_view name = get_name(requirement.op);
  if (requirement.op <= Operator::kNotIn && count == 0)
    json.throw_error(fmt::format("{} needs at least one value", name));
  if (requirement.op >= Operator::kGt && count != 1) json.throw_error(fmt::format("{} needs exactly one value", name));
  if ((requirement.op == Operator::kExists || requirement.op == Operator::kDoesNotExist) && count != 0) {
    json.throw_error(fmt::format("{} takes no values", name));
  }
  return requirement;
}

Effect decode_effect(Json effect) {
  return static_cast<Effect>(decode_choice(effect, {"", "NoSchedule", "PreferNoSchedule", "NoExecute"}));
}

// Fast path for the only format that an API server writes, such as 2027-01-02T16:47:01Z. Every pod has several
// timestamps.
std::optional<UnixSeconds> parse_utc_time(std::string_view text) {
  constexpr std::string_view kPattern = "0000-00-00T00:00:00Z";
  if (text.size() != kPattern.size()) return std::nullopt;
  bool matches_pattern = true;
#pragma GCC unroll 20
  for (std::size_t i = 0; i < kPattern.size(); ++i) {
    matches_pattern &= static_cast<unsigned char>(text[i] - kPattern[i]) <= (kPattern[i] == '0' ? 9 : 0);
  }
  if (!matches_pattern) return std::nullopt;
  const auto parse_two_digits = [text](std::size_t offset) {
    return (text[offset] - '0') * 10 + (text[offset + 1] - '0');
  };
  const std::chrono::year_month_day date =
      std::chrono::year(parse_two_digits(0) * 100 + parse_two_digits(2)) / parse_two_digits(5) / parse_two_digits(8);
  if (!date.ok()) return std::nullopt;
  return UnixSeconds{std::chrono::sys_days(date).time_since_epoch().count()} * 86400 + parse_two_digits(11) * 3600 +
         parse_two_digits(14) * 60 + parse_two_digits(17);
}

}  // namespace

std::size_t decode_choice(Json value, std::initializer_list<std::string_view> names) {
  const std::string_view text = value.get_view();
  if (text.empty()) return 0;
  const auto* found = std::ranges::find(names, text);
  if (found != names.end()) return found - names.begin();
  const auto* first = names.begin() + (names.begin()->empty() ? 1 : 0);
  value.throw_error(fmt::format("{} is not one of {}", quote_value(text), fmt::join(first, names.end(), ", ")));
}

Labels decode_labels(Json map) {
  Labels labels;
  for (const auto [key, value] : map.get_fields()) labels.set(key, value.get_view());
  return labels;
}

SharedLabels decode_labels(Json map, Pool& pool) {
  thread_local std::vector<Pool::LabelView> entries;
  entries.clear();
  for (const auto [key, value] : map.get_fields()) {
    const auto position = entries.empty() || entries.back().first < key
                              ? entries.end()
                              : std::ranges::lower_bound(entries, key, {}, &Pool::LabelView::first);
    if (position != entries.end() && position->first == key) {
      position->second = value.get_view();
    } else {
      entries.emplace(position, key, value.get_view());
    }
  }
  return pool.intern_labels(entries);
}

Labels decode_annotations(Json map) {
  Labels annotations;
  for (const auto [key, value] : map.get_fields()) {
    if (is_known_annotation(key)) annotations.set(key, value.get_view());
  }
  return annotations;
}

Quantity decode_quantity(Json value) {
  if (!value) return {};
  const std::string number = value.is_number() ? value.dump() : std::string();
  const std::string_view text = value.is_number() ? number : value.get_view();
  const std::optional<Quantity> quantity = Quantity::parse(text);
  if (!quantity) value.throw_error(fmt::format("{} is not a quantity such as 250m, 2 or 512Mi", quote_value(text)));
  if (quantity->milli < 0) value.throw_error("a quantity here cannot be negative");
  return *quantity;
}

Resources decode_resources(Json map) {
  Resources resources;
  for (const auto [name, value] : map.get_fields()) {
    if (value) resources[name] = decode_quantity(value);
  }
  return resources;
}

UnixSeconds decode_time(Json value) {
  const std::string_view text = value.get_view();
  if (text.empty()) return 0;
  if (const auto seconds = parse_utc_time(text)) return *seconds;
  absl::Time time;
  // PyYAML writes a timestamp back with a space in place of the T.
  std::string normalized(text);
  std::ranges::replace(normalized, ' ', 'T');
  if (!absl::ParseTime(absl::RFC3339_full, normalized, &time, nullptr)) {
    value.throw_error(fmt::format("{} is not a time such as 2027-01-02T15:04:05Z", quote_value(text)));
  }
  return absl::ToUnixSeconds(time);
}

std::optional<CountOrPercent> decode_count_or_percent(Json value) {
  if (!value) return std::nullopt;
  CountOrPercent decoded{.percent = value.is_string()};
  if (decoded.percent) {
    const std::string_view text = value.get_view();
    const auto [end, error] = std::from_chars(text.begin(), text.end(), decoded.value);
    if (error != std::errc{} || std::string_view(end, text.end()) != "%" || decoded.value > 100'000) {
      value.throw_error(
          fmt::format("{} is neither a number without quotes nor a percentage such as 25%", quote_value(text)));
    }
  } else {
    decoded.value = value.get_int32();
  }
  if (decoded.value < 0) value.throw_error("cannot be negative");
  return decoded;
}

std::optional<Selector> decode_selector(Json selector) {
  if (!selector) return std::nullopt;
  Selector decoded;
  for (const auto [field, content] : selector.get_fields()) {
    // Labels placed directly under the selector would otherwise decode as the empty selector, which matches everything.
    if (field != "matchLabels" && field != "matchExpressions") {
      content.throw_error("a selector has only matchLabels and matchExpressions");
    }
  }
  for (const auto [key, value] : selector["matchLabels"].get_fields()) {
    if (!is_label_key(key)) value.throw_error("not a label key");
    if (!is_label_value(value.get_view()))
      value.throw_error(fmt::format("{} is not a label value", quote_value(value.get_view())));
    std::erase_if(decoded.requirements, [name = key](const Requirement& each) { return each.key == name; });
    decoded.requirements.push_back({std::string(key), Operator::kIn, {value.get_string()}});
  }
  std::ranges::sort(decoded.requirements);
  for (const Json each : selector["matchExpressions"].get_items()) {
    if (each) decoded.requirements.push_back(decode_requirement(each, /*for_nodes=*/false));
  }
  return decoded;
}

Requirement decode_node_requirement(Json requirement) { return decode_requirement(requirement, /*for_nodes=*/true); }

NodeTerm decode_node_term(Json term) {
  const auto decode_field = [](Json json) {
    Requirement field = decode_node_requirement(json);
    if (field.key != "metadata.name" || field.op > Operator::kNotIn)
      json.throw_error("only metadata.name, In or NotIn");
    return field;
  };
  return {.labels = term["matchExpressions"].decode_list(decode_node_requirement),
          .fields = term["matchFields"].decode_list(decode_field)};
}

std::optional<NodeTerms> decode_node_terms(Json node_selector) {
  if (!node_selector) return std::nullopt;
  return node_selector["nodeSelectorTerms"].decode_list(decode_node_term);
}

NodeAffinity decode_node_affinity(Json affinity) {
  const auto decode_preference = [](Json each) {
    return WeightedNodeTerm{each["weight"].get_int32(), decode_node_term(each["preference"])};
  };
  return {.required = decode_node_terms(affinity["requiredDuringSchedulingIgnoredDuringExecution"]),
          .preferred = affinity["preferredDuringSchedulingIgnoredDuringExecution"].decode_list(decode_preference)};
}

Taint decode_taint(Json taint) {
  return {taint["key"].get_string(), taint["value"].get_string(), decode_effect(taint["effect"])};
}

Toleration decode_toleration(Json toleration) {
  Toleration decoded;
  for (const auto [key, value] : toleration.get_fields()) {
    if (key == "key") decoded.key = value.get_view();
    if (key == "value") decoded.value = value.get_view();
    if (key == "operator") decoded.any_value = decode_choice(value, {"Equal", "Exists"}) == 1;
    if (key == "effect") decoded.effect = decode_effect(value);
    if (key == "tolerationSeconds" && value) decoded.seconds = value.get_int64();
  }
  return decoded;
}

}  // namespace zonal::api
