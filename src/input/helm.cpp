#include "input/helm.h"

#include <algorithm>

namespace zonal::input {
namespace {}  // namespace

bool has_template_actions(std::string_view text) {
  static constexpr std::string_view kKeywords[] = {".Values", ".Release.", ".Chart.", ".Capabilities.", "include \""};
  for (std::size_t open = text.find("{{"); open != std::string_view::npos; open = text.find("{{", open + 2)) {
    const std::string_view window = text.substr(open, 200);
    const std::string_view action = window.substr(0, window.find("}}"));
    if (std::ranges::any_of(kKeywords, [action](std::string_view keyword) { return action.contains(keyword); }))
      return true;
  }
  return false;
}

void strip_release_report(InputStream& source) {
  const std::string_view start = source.peek(1024);
  const std::string_view header = start.substr(0, start.find("---"));
  if (!header.contains("NAME: ") || !header.contains("\nLAST DEPLOYED: ")) return;

  const std::string report = source.read_all();
  std::string manifests;
  bool in_manifests = false;
  for (std::string_view rest = report; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (line.starts_with("---") && rest.starts_with("# Source: ")) in_manifests = true;
    if (line.starts_with("NOTES:") || line.starts_with("MANIFEST:") || line.starts_with("NAME: ")) in_manifests = false;
    manifests += in_manifests ? line : "\n";
  }
  source.unread(manifests);
}

}  // namespace zonal::input
