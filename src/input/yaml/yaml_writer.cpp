#include <yaml.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "input/yaml/yaml.h"
#include "input/yaml/yaml_scalar.h"

namespace zonal::input {
namespace {

// Also true for text that other YAML 1.1 parsers read as a date, a base-60 number or a special key.
bool needs_quotes(std::string_view text) {
  std::string ignored;
  if (append_if_not_string(ignored, text) || text == "<<" || text == "=") return true;
  std::string lower(text.substr(text[0] == '-' || text[0] == '+' ? 1 : 0, 5));
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (lower == ".inf" || lower == ".nan") return true;
  return lower.find_first_of("0123456789") == 0 && text.find_first_of(":-") != std::string_view::npos &&
         text.find_first_not_of("0123456789:-+._ TtZ") == std::string_view::npos;
}

class YamlEmitter {
 public:
  explicit YamlEmitter(std::string& out) {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    const auto write = [](void* text, unsigned char* bytes, std::size_t size) {
      static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, write, &out);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  YamlEmitter(const YamlEmitter&) = delete;
  YamlEmitter& operator=(const YamlEmitter&) = delete;
  ~YamlEmitter() { yaml_emitter_delete(&emitter_); }

  void emit_document(Json json) {
    emit_event(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit_event(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, /*implicit=*/1));
    emit_node(json);
    emit_event(yaml_document_end_event_initialize(&event_, /*implicit=*/1));
  }

 private:
  void emit_node(Json json) {
    if (json.is_object()) {
      emit_mapping(json);
    } else if (json.is_array()) {
      emit_event(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const Json item : json.get_items()) emit_node(item);
      emit_event(yaml_sequence_end_event_initialize(&event_));
    } else if (json.is_string()) {
      emit_string(json.get_view());
    } else {
      emit_scalar(json.dump(), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  // A duplicate key, which results from a merge, is written once with its last value.
  void emit_mapping(Json json) {
    std::unordered_map<std::string_view, Json> unwritten;
    for (const auto [key, value] : json.get_fields()) unwritten[key] = value;
    emit_event(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
    for (const Json::Field field : json.get_fields()) {
      if (const auto entry = unwritten.extract(field.key)) {
        emit_string(field.key);
        emit_node(entry.mapped());
      }
    }
    emit_event(yaml_mapping_end_event_initialize(&event_));
  }

  void emit_string(std::string_view text) {
    const bool has_lines = text.contains('\n');
    emit_scalar(text, needs_quotes(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                      : has_lines        ? YAML_LITERAL_SCALAR_STYLE
                                         : YAML_ANY_SCALAR_STYLE);
  }

  void emit_scalar(std::string_view text, yaml_scalar_style_t style) {
    emit_event(yaml_scalar_event_initialize(&event_, nullptr, nullptr,
                                            reinterpret_cast<const yaml_char_t*>(text.data()),
                                            static_cast<int>(text.size()), 1, 1, style));
  }

  // Parsed JSON is valid UTF-8, so the only possible failure is allocation.
  void emit_event(int initialized) {
    if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0) throw std::bad_alloc();
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
};

}  // namespace

std::string convert_json_to_yaml(Json json) {
  std::string yaml;
  YamlEmitter(yaml).emit_document(json);
  return yaml;
}

}  // namespace zonal::input
