#include "kube/snapshot/field_filter.h"

#include <algorithm>

namespace zonal::kube {
namespace {

std::string_view consume_name(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \n{}:"));
  text.remove_prefix(word.size());
  return word;
}

bool consume_char(std::string_view& text, char expected) {
  while (text.starts_with(' ') || text.starts_with('\n')) text.remove_prefix(1);
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

FieldFilter::FieldFilter(std::string_view fields, const Rewriters& rewriters)
    : fields_(parse_fields(fields, rewriters)) {}

std::vector<FieldFilter::Field> FieldFilter::parse_fields(std::string_view& text, const Rewriters& rewriters) {
  std::vector<Field> fields;
  while (!consume_char(text, '}') && !text.empty()) {
    Field& field = fields.emplace_back(Field{.name = std::string(consume_name(text))});
    if (consume_char(text, ':')) {
      field.rewriter = rewriters.at(consume_name(text));
    } else if (consume_char(text, '{')) {
      field.copies_all = false;
      field.subfields = parse_fields(text, rewriters);
    }
  }
  return fields;
}

void FieldFilter::copy_value(Json value, JsonWriter& out) const { copy_value(fields_, value, out); }

void FieldFilter::copy_fields(Json object, JsonWriter& out) const { copy_fields(fields_, object, out); }

void FieldFilter::copy_value(const std::vector<Field>& fields, Json value, JsonWriter& out) {
  if (value.is_array()) {
    out.begin_array();
    for (const Json item : value.get_items()) copy_value(fields, item, out);
    out.end_array();
  } else if (value.is_object()) {
    copy_fields(fields, value, out.begin_object());
    out.end_object();
  } else {
    out.write_value(std::nullopt);  // A scalar where an object was expected is not allowlisted.
  }
}

void FieldFilter::copy_fields(const std::vector<Field>& fields, Json object, JsonWriter& out) {
  for (const auto [key, value] : object.get_fields()) {
    const auto field = std::ranges::find(fields, key, &Field::name);
    if (field == fields.end() || !value) continue;
    out.write_key(key);
    if (field->rewriter != nullptr) {
      field->rewriter(value, out);
    } else if (field->copies_all) {
      out.write_raw(value.dump());
    } else {
      copy_value(field->subfields, value, out);
    }
  }
}

}  // namespace zonal::kube
