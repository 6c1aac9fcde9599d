// Copies only the named fields of a JSON value.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/json_writer.h"

namespace zonal::kube {

// The field list is space-separated: `a` copies field a entirely, `a{b c}` copies only fields b and c of a, or of each
// item of a, and `a:name` passes field a to the rewriter `name`.
class FieldFilter {
 public:
  using Rewriter = void (*)(Json value, JsonWriter& out);  // Writes exactly one value.
  using Rewriters = std::map<std::string_view, Rewriter>;

  explicit FieldFilter(std::string_view fields, const Rewriters& rewriters = {});

  void copy_value(Json value, JsonWriter& out) const;
  void copy_fields(Json object, JsonWriter& out) const;  // `out` must be inside an open object.

 private:
  struct Field {
    std::string name;
    bool copies_all = true;
    Rewriter rewriter = nullptr;
    std::vector<Field> subfields;
  };
  static std::vector<Field> parse_fields(std::string_view& text, const Rewriters& rewriters);
  static void copy_value(const std::vector<Field>& fields, Json value, JsonWriter& out);
  static void copy_fields(const std::vector<Field>& fields, Json object, JsonWriter& out);

  std::vector<Field> fields_;
};

}  // namespace zonal::kube
