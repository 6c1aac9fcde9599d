// Decodes one JSON object into a typed object. YAML is first converted to JSON, as in Kubernetes.
#pragma once

#include <string>
#include <string_view>

#include "api/objects.h"
#include "api/pool.h"
#include "base/json.h"

namespace zonal::api {

struct DecodeContext {
  Pool& pool;
  std::string_view default_namespace = "default";
  Origin origin;
  // The apiVersion and kind for the items of a typed List, which omit both fields.
  std::string_view api_version;
  std::string_view kind;
  // The source JSON, if available. Avoids serializing the object again for kinds that retain their text.
  std::string_view text;
};

struct TypeMeta {
  std::string_view api_version;
  std::string_view kind;
};
// Returns the apiVersion and kind of `object`, with those of `context` as defaults.
[[nodiscard]] TypeMeta get_type_meta(Json object, const DecodeContext& context);

// Throws an InputError that names the origin, the object and the field.
[[nodiscard]] Object decode_object(Json object, const DecodeContext& context);

// Returns the identity of an object that decode_object() skipped. Malformed metadata yields empty names.
[[nodiscard]] ObjectRef identify_object(Json object, const DecodeContext& context);

}  // namespace zonal::api
