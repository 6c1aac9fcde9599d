#include "report/assumptions.h"

#include "model/reasons/assumption.h"
#include "report/messages/messages.h"

namespace zonal::report {

std::string format_assumptions(const assess::Assumptions& assumptions, const TerminalStyle& style) {
  std::string out;
  for (const auto& [title, list] :
       {std::pair("Assumed", &assumptions.assumed), std::pair("Not modelled", &assumptions.not_modelled)}) {
    out += (out.empty() ? "\n" : "") + style.colorize(TextStyle::kFaint, title) + "\n";
    for (const std::string& sentence : format_each_reason(*list)) out += wrap_text(sentence, "  - ");
  }
  return out;
}

void write_assumptions(JsonWriter& json, const assess::Assumptions& assumptions) {
  json.write_key("assumptions")
      .write_array(format_each_reason(assumptions.assumed))
      .write_key("notModelled")
      .write_array(format_each_reason(assumptions.not_modelled));
}

std::string format_synthetic_cluster_sentence(const std::string& description) {
  return description.empty() ? "" : format_reason({Assumption::kSyntheticNodes, description});
}

std::string format_synthetic_cluster_paragraph(const std::string& description) {
  return description.empty() ? "" : wrap_text(format_synthetic_cluster_sentence(description));
}

}  // namespace zonal::report
