#include "base/json.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/json_writer.h"

namespace zonal {
namespace {

static_assert(JsonParser::kPadding >= simdjson::SIMDJSON_PADDING);

// Comparing the first character avoids most memcmp calls.
inline bool is_same_key(std::string_view left, std::string_view right) {
  return left.size() == right.size() && (left.empty() || left[0] == right[0]) && left == right;
}

}  // namespace

Json Json::operator[](std::string_view key) const {
  if (!is_object()) {
    if (*this) require_absent("an object");
    return {};
  }
  std::uint32_t found = 0;
  for (std::uint32_t index = index_ + 1, end = get_end_index() - 1; index < end;
       index = get_value_at(index + 1).get_end_index()) {
    if (is_same_key(get_value_at(index).get_raw_string(), key)) found = index + 1;
  }
  return found != 0 ? get_value_at(found) : Json();
}

std::vector<std::string> Json::get_strings() const {
  return decode_list([](Json item) { return item.get_string(); });
}

bool Json::get_bool(bool fallback) const {
  if (is_bool()) return get_type() == 't';
  require_absent("true or false");
  return fallback;
}

double Json::get_double(double fallback) const {
  switch (get_type()) {
    case 'l': return static_cast<double>(std::bit_cast<std::int64_t>(tape_[index_ + 1]));
    case 'u': return static_cast<double>(tape_[index_ + 1]);
    case 'd': return std::bit_cast<double>(tape_[index_ + 1]);
    default: require_absent("a number"); return fallback;
  }
}

std::int64_t Json::get_int64(std::int64_t fallback) const {
  if (get_type() == 'l') return std::bit_cast<std::int64_t>(tape_[index_ + 1]);
  // Helm prints large integers as floats, such as 1e+06, and kubectl accepts them.
  if (is_number() && std::trunc(get_double()) == get_double() && std::abs(get_double()) < 0x1p63) {
    return static_cast<std::int64_t>(get_double());
  }
  require_absent("an integer");
  return fallback;
}

std::int32_t Json::get_int32(std::int32_t fallback) const {
  const std::int64_t value = get_int64(fallback);
  if (value != static_cast<std::int32_t>(value)) throw_error("the number is too large");
  return static_cast<std::int32_t>(value);
}

// The error message names the actual type but never the value, which may be a secret.
std::string_view Json::require_absent(std::string_view expected_type) const {
  if (!*this) return {};
  const std::string_view found = is_object()   ? "an object"
                                 : is_array()  ? "a list"
                                 : is_string() ? "a string"
                                 : is_bool()   ? "a boolean"
                                               : "a number";
  const bool needs_quotes = expected_type == "a string" && (is_bool() || is_number());
  throw_error(fmt::format("expected {}, found {}{}", expected_type, found, needs_quotes ? " (put it in quotes)" : ""));
}

void Json::throw_error(std::string_view problem) const {
  const std::string field_path = compute_path();
  throw api::InputError(field_path.empty() ? std::string(problem) : fmt::format("{}: {}", field_path, problem));
}

std::string Json::compute_path() const {
  std::string path;
  if (tape_ == &kAbsent) return path;
  for (Json outer = get_value_at(1); outer.index_ != index_;) {
    if (outer.is_object()) {
      for (const auto [key, value] : outer.get_fields()) {
        if (value.get_end_index() <= index_) continue;
        path.append(path.empty() ? "" : ".").append(key);
        outer = value;
        break;
      }
    } else {
      int position = 0;
      for (const Json item : outer.get_items()) {
        outer = item;
        if (item.get_end_index() > index_) break;
        ++position;
      }
      path += fmt::format("[{}]", position);
    }
  }
  return path;
}

std::string Json::dump() const {
  std::string out;
  append_json(out);
  return out;
}

void Json::append_json(std::string& out) const {
  const std::size_t start = out.size() + 1;
  switch (get_type()) {
    case '{':
      out += '{';
      for (const auto [key, value] : get_fields()) {
        if (out.size() > start) out += ',';
        append_json_string(out, key);
        out += ':';
        value.append_json(out);
      }
      out += '}';
      break;
    case '[':
      out += '[';
      for (const Json item : get_items()) {
        if (out.size() > start) out += ',';
        item.append_json(out);
      }
      out += ']';
      break;
    case '"': append_json_string(out, get_raw_string()); break;
    case 'l': out += std::to_string(get_int64()); break;
    case 'u': out += std::to_string(tape_[index_ + 1]); break;
    case 'd': out += fmt::format("{}", get_double()); break;
    case 't': out += "true"; break;
    case 'f': out += "false"; break;
    default: out += "null";
  }
}

void Json::append_signature(std::string& out, std::initializer_list<std::string_view> excluded_keys) const {
  std::uint32_t from = index_;
  if (is_object() && excluded_keys.size() > 0) {
    for (const auto [key, value] : get_fields()) {
      if (std::ranges::none_of(excluded_keys, [name = key](std::string_view each) { return is_same_key(name, each); }))
        continue;
      get_value_at(from).append_range_signature(value.index_ - 1, out);
      from = value.get_end_index();
    }
  }
  get_value_at(from).append_range_signature(get_end_index(), out);
}

// Appends the type of each tape entry and the bits of each number, then the strings, which simdjson stores contiguously
// with length prefixes.
void Json::append_range_signature(std::uint32_t end, std::string& out) const {
  const std::size_t start = out.size();
  out.resize(start + std::size_t{5} * (end - index_) + 1);  // A number has two tape entries and needs nine bytes here.
  char* next = out.data() + start;
  std::uint32_t first_string = end;
  std::uint32_t last_string = end;
  for (std::uint32_t index = index_; index < end; ++index) {
    const char kind = *next++ = static_cast<char>(tape_[index] >> 56);
    first_string = std::min(first_string, kind == '"' ? index : end);
    last_string = kind == '"' ? index : last_string;
    if (kind == 'l' || kind == 'u' || kind == 'd') {
      std::memcpy(next, &tape_[++index], sizeof *tape_);
      next += sizeof *tape_;
    }
  }
  out.resize(next + 1 - out.data());  // Includes a zero terminator, which is not a valid type.
  if (first_string == end) return;
  const std::string_view last = get_value_at(last_string).get_raw_string();
  const char* first = get_value_at(first_string).get_raw_string().data() - sizeof(std::uint32_t);
  out.append(first, last.data() + last.size() - first);
}

struct JsonParser::State {
  simdjson::dom::parser parser;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {
  if (state_->parser.allocate(4096, kMaxDepth) != simdjson::SUCCESS) throw std::bad_alloc();
}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser& JsonParser::operator=(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

Json JsonParser::parse(std::string_view text) { return parse(text, /*copy=*/true); }
Json JsonParser::parse_padded(std::string_view text) { return parse(text, /*copy=*/false); }

Json JsonParser::parse(std::string_view text, bool copy) {
  simdjson::dom::parser& parser = state_->parser;
  const simdjson::error_code error = parser.parse(text.data(), text.size(), copy).error();
  if (error == simdjson::DEPTH_ERROR) throw api::InputError(fmt::format("nested more than {} levels deep", kMaxDepth));
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS)
    throw api::InputError(fmt::format("invalid JSON: {}", simdjson::error_message(error)));
  return {parser.doc.tape.get(), parser.doc.string_buf.get(), 1};
}

}  // namespace zonal
