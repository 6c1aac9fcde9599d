// Edits to a JSON object, each of which sets or deletes the field at a path. Together they form a merge patch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/json_writer.h"

namespace zonal::advise {

// One serialized JSON value. The constructors are implicit, so that an edit can be written as `{path, value}`.
struct JsonValue {
  template <typename Scalar>
    requires requires(JsonWriter writer, const Scalar& scalar) { writer.write_value(scalar); }
  JsonValue(const Scalar& scalar) : text(JsonWriter().write_value(scalar).take_text()) {}
  JsonValue(Json json) : text(json.dump()) {}

  [[nodiscard]] bool is_null() const { return text == "null"; }
  bool operator==(const JsonValue&) const = default;

  std::string text;
};

struct FieldEdit {
  std::vector<std::string_view> path;
  JsonValue value;  // std::nullopt deletes the field.
};

// A later edit to a path replaces an earlier one. New fields are written in the order of their first edit.
using FieldEdits = std::vector<FieldEdit>;

[[nodiscard]] JsonValue make_json_array(const std::vector<JsonValue>& items);

// Returns the object that has the fields of `edits`, nulls included. It is their merge patch, as specified by RFC 7386.
[[nodiscard]] JsonValue make_json_object(const FieldEdits& edits);

// Applies the merge patch of `edits` to `original`. Existing fields keep their order.
[[nodiscard]] JsonValue apply_edits(Json original, const FieldEdits& edits);

}  // namespace zonal::advise
