// Checks that any input yields objects or an InputError, that both JSON scanners agree, and that YAML converted from
// JSON can be parsed.
#include <cassert>

#include "input/json/json_scan.h"
#include "input/read.h"
#include "input/yaml/yaml.h"

namespace zonal::input {
namespace {

void check_read(std::string_view text) {
  api::Pool pool;
  api::Objects objects;
  try {
    read_text(text, "fuzz", {}, pool, objects);
    objects.finish();
    objects.require_valid();
  } catch (const api::InputError&) {
    return;
  }
}

void check_json(std::string_view text) {
  JsonParser parser;
  Json json;
  try {
    json = parser.parse(text);
  } catch (const api::InputError&) {
    return;
  }
  if (text[0] != '{') return;
  const std::string padded = std::string(text).append(JsonParser::kPadding, '}');
  const std::string_view inside(padded.data() + 1, text.size() - 1);
  assert(find_container_end(inside) && find_container_end(inside) == find_container_end_bytewise(inside));

  static_cast<void>(JsonParser().parse(convert_yaml_to_json(convert_json_to_yaml(json), "fuzz")));
}

}  // namespace
}  // namespace zonal::input

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  const std::string_view text(bytes, size);
  zonal::input::check_read(text);
  zonal::input::check_json(text);
  return 0;
}
