// Fuzzes the quantity parser and the selector decoders.
#include <cassert>

#include "api/decode/internal.h"

namespace zonal::api {
namespace {

void check_quantity(std::string_view text) {
  const std::optional<Quantity> quantity = Quantity::parse(text);
  if (!quantity) return;
  assert(Quantity::parse(std::to_string(quantity->milli) + "m") == quantity);
  assert(Quantity::parse(format_amount(kMemory, quantity->to_units())));
}

void check_selector(std::string_view text) {
  JsonParser parser;
  try {
    const Json json = parser.parse(text);
    static_cast<void>(to_string(decode_node_terms(json["nodes"]).value_or(NodeTerms{})));
    const Labels labels = decode_labels(json["pods"]["matchLabels"]);
    const std::optional<Selector> selector = decode_selector(json["pods"]);
    assert(!selector || json["pods"]["matchExpressions"] || selector->matches(labels));
    assert(!selector || !selector->matches(labels) || labels.empty() || !selector->matches({}));
  } catch (const InputError&) {
    return;
  }
}

}  // namespace
}  // namespace zonal::api

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  zonal::api::check_quantity({bytes, size});
  zonal::api::check_selector({bytes, size});
  return 0;
}
