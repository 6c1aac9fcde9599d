#include "model/object_ref.h"

#include <fmt/core.h>

namespace zonal {

std::string to_string(const Origin& origin) {
  std::string text = origin.file ? *origin.file : "input";
  if (origin.line != 0) text += fmt::format(":{}", origin.line);
  if (origin.item != 0) text += fmt::format(" (item {})", origin.item);
  return text;
}

}  // namespace zonal
