// A read-only view of parsed JSON, with Kubernetes' decoding rules: null is equivalent to absent, and the last of two
// duplicate keys takes precedence. It reads simdjson's documented tape format directly, so that decoders can be inlined
// without including simdjson's large header.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"

namespace zonal {

class Json {
 public:
  template <bool kKeyed>
  class ChildRange;
  struct Field;

  Json() = default;  // An absent value, which reads as an empty string, list or object.
  Json(const std::uint64_t* tape, const std::uint8_t* strings, std::uint32_t index)
      : tape_(tape), strings_(strings), index_(index) {}

  explicit operator bool() const { return get_type() != 'n'; }
  [[nodiscard]] bool is_object() const { return get_type() == '{'; }
  [[nodiscard]] bool is_array() const { return get_type() == '['; }
  [[nodiscard]] bool is_string() const { return get_type() == '"'; }
  [[nodiscard]] bool is_bool() const { return get_type() == 't' || get_type() == 'f'; }
  [[nodiscard]] bool is_number() const { return get_type() == 'l' || get_type() == 'u' || get_type() == 'd'; }

  // Each accessor throws an InputError that names the field, if the value is present and of another type.
  [[nodiscard]] Json operator[](std::string_view key) const;
  [[nodiscard]] ChildRange<true> get_fields() const;
  [[nodiscard]] ChildRange<false> get_items() const;
  [[nodiscard]] std::string_view get_view() const {
    return is_string() ? get_raw_string() : require_absent("a string");
  }
  [[nodiscard]] std::string get_string() const { return std::string(get_view()); }
  [[nodiscard]] std::vector<std::string> get_strings() const;
  [[nodiscard]] bool get_bool(bool fallback = false) const;
  [[nodiscard]] double get_double(double fallback = 0) const;
  [[nodiscard]] std::int64_t get_int64(std::int64_t fallback = 0) const;
  [[nodiscard]] std::int32_t get_int32(std::int32_t fallback = 0) const;
  [[nodiscard]] std::optional<std::int32_t> get_optional_int32() const {
    return *this ? std::optional(get_int32()) : std::nullopt;
  }

  template <typename Decode>
  [[nodiscard]] std::vector<std::invoke_result_t<Decode, Json>> decode_list(const Decode& decode) const;

  [[nodiscard]] std::string dump() const;  // Compact JSON.
  // For example "spec.containers[0].image". Slow; use only for error messages.
  [[nodiscard]] std::string compute_path() const;
  [[noreturn]] void throw_error(std::string_view problem) const;

  // Appends to `out` a byte sequence that uniquely identifies this value; several times faster than dump(). Top-level
  // object members named in `excluded_keys` are skipped.
  void append_signature(std::string& out, std::initializer_list<std::string_view> excluded_keys = {}) const;

 private:
  static constexpr std::uint64_t kPayloadMask = (std::uint64_t{1} << 56) - 1;
  static constexpr std::uint64_t kAbsent = std::uint64_t{'n'} << 56;  // A tape that holds only a null.

  [[nodiscard]] char get_type() const { return static_cast<char>(tape_[index_] >> 56); }
  [[nodiscard]] Json get_value_at(std::uint32_t index) const { return {tape_, strings_, index}; }
  [[nodiscard]] std::uint32_t get_end_index() const {
    if (is_string()) return index_ + 1;
    if (is_object() || is_array()) return static_cast<std::uint32_t>(tape_[index_]);
    return index_ + (is_number() ? 2 : 1);
  }
  [[nodiscard]] std::string_view get_raw_string() const {
    const std::uint8_t* start = strings_ + (tape_[index_] & kPayloadMask);
    std::uint32_t length = 0;
    std::memcpy(&length, start, sizeof length);
    return {reinterpret_cast<const char*>(start) + sizeof length, length};
  }
  std::string_view require_absent(std::string_view expected_type) const;
  void append_json(std::string& out) const;
  void append_range_signature(std::uint32_t end, std::string& out) const;

  const std::uint64_t* tape_ = &kAbsent;
  const std::uint8_t* strings_ = nullptr;
  std::uint32_t index_ = 0;
};

struct Json::Field {
  std::string_view key;
  Json value;
};

template <bool kKeyed>
class Json::ChildRange {
 public:
  ChildRange(Json first, std::uint32_t end) : next_(first), end_(end) {}
  [[nodiscard]] ChildRange begin() const { return *this; }
  [[nodiscard]] std::nullptr_t end() const { return nullptr; }
  [[nodiscard]] bool empty() const { return next_.index_ == end_; }
  bool operator==(std::nullptr_t) const { return empty(); }
  void operator++() { next_.index_ = get_value().get_end_index(); }
  auto operator*() const {
    if constexpr (kKeyed) {
      return Field{next_.get_raw_string(), get_value()};
    } else {
      return next_;
    }
  }

 private:
  [[nodiscard]] Json get_value() const { return next_.get_value_at(next_.index_ + (kKeyed ? 1 : 0)); }

  Json next_;
  std::uint32_t end_;
};

inline Json::ChildRange<true> Json::get_fields() const {
  if (is_object()) return {get_value_at(index_ + 1), get_end_index() - 1};
  require_absent("an object");
  return {{}, 0};
}

inline Json::ChildRange<false> Json::get_items() const {
  if (is_array()) return {get_value_at(index_ + 1), get_end_index() - 1};
  require_absent("a list");
  return {{}, 0};
}

template <typename Decode>
std::vector<std::invoke_result_t<Decode, Json>> Json::decode_list(const Decode& decode) const {
  std::vector<std::invoke_result_t<Decode, Json>> decoded;
  for (const Json item : get_items()) {
    if (item) decoded.push_back(decode(item));
  }
  return decoded;
}

// Owns the memory of the values that it returns, which remain valid until the next parse.
class JsonParser {
 public:
  static constexpr std::size_t kPadding = 64;
  static constexpr std::size_t kMaxDepth = 200;

  JsonParser();
  JsonParser(JsonParser&&) noexcept;
  JsonParser& operator=(JsonParser&&) noexcept;
  ~JsonParser();

  Json parse(std::string_view text);
  // Parses without copying `text`, which must be followed by kPadding readable bytes.
  Json parse_padded(std::string_view text);

 private:
  struct State;
  Json parse(std::string_view text, bool copy);

  std::unique_ptr<State> state_;
};

}  // namespace zonal
