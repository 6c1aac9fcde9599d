// Formats object patches as YAML: complete objects, patch files and diffs.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/json_writer.h"
#include "input/yaml/yaml.h"
#include "report/fix.h"

namespace zonal::report {
namespace {

using advise::ObjectPatch;

std::string convert_json_to_yaml(std::string_view json) {
  thread_local JsonParser parser;
  return input::convert_json_to_yaml(parser.parse(json));
}

std::string format_yaml_documents(const std::vector<std::string_view>& objects) {
  // Emit an empty List, because tools that read the output reject empty input.
  if (objects.empty()) return "apiVersion: v1\nkind: List\nitems: []\n";
  std::string text;
  for (const std::string_view object : objects) text += "---\n" + convert_json_to_yaml(object);
  return text;
}

std::vector<std::string> format_yaml_lines(std::string_view json) {
  if (json.empty()) return {};
  const std::string yaml = convert_json_to_yaml(json);
  std::vector<std::string> lines;
  for (std::size_t start = 0, end = 0; (end = yaml.find('\n', start)) != std::string::npos; start = end + 1) {
    // Strip "{}", so that a parent which only gains a field does not appear changed.
    std::string& line = lines.emplace_back(yaml.substr(start, end - start));
    if (line.ends_with(": {}")) line.resize(line.size() - 3);
  }
  return lines;
}

// Object names come from the input, so they are sanitized to keep the path inside the output directory.
std::string make_patch_file_name(const ObjectPatch& object_patch, std::set<std::string>& used_names) {
  std::string stem = fmt::format("{}.{}.{}", object_patch.kind, object_patch.ns, object_patch.name).substr(0, 200);
  for (char& c : stem) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalnum(byte) != 0 || c == '.' ? static_cast<char>(std::tolower(byte)) : '-';
  }
  std::string name = stem + ".yaml";
  for (int number = 2; !used_names.insert(name).second; ++number) name = fmt::format("{}.{}.yaml", stem, number);
  return name;
}

}  // namespace

std::string format_fix_yaml(const app::FixResponse& report) {
  std::vector<std::string_view> objects;
  for (const ObjectPatch* object_patch : report.collect_patches()) objects.emplace_back(object_patch->patched_object);
  return format_yaml_documents(objects);
}

std::vector<std::pair<std::string, std::string>> make_kustomize_files(const app::FixResponse& report,
                                                                      bool has_whole_objects) {
  constexpr std::string_view kOriginalsPath = "input/objects.yaml";
  std::vector<std::pair<std::string, std::string>> files;
  std::set<std::string> used_names;
  std::vector<std::string_view> originals;
  std::string resources;
  std::string patches;
  for (const ObjectPatch* object_patch : report.collect_patches()) {
    const std::string name = make_patch_file_name(*object_patch, used_names);
    const bool is_new = object_patch->original.empty();
    files.emplace_back(name, convert_json_to_yaml(is_new ? object_patch->patched_object
                                                         : advise::make_strategic_patch(*object_patch)));
    (is_new ? resources : patches) += fmt::format("- {}{}\n", is_new ? "" : "path: ", name);
    if (!is_new) originals.emplace_back(object_patch->original);
  }
  if (has_whole_objects && !originals.empty()) {
    files.emplace_back(kOriginalsPath, format_yaml_documents(originals));
    resources += fmt::format("- {}\n", kOriginalsPath);
  }
  std::string text = has_whole_objects ? "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
                                       : "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n";
  if (!resources.empty()) text += "resources:\n" + resources;
  if (!patches.empty()) text += "patches:\n" + patches;
  files.emplace_back("kustomization.yaml", std::move(text));
  return files;
}

std::string format_patch_diff(const ObjectPatch& object_patch) {
  const advise::PatchedFields fields = advise::extract_patched_fields(object_patch);
  const std::vector<std::string> before = format_yaml_lines(fields.before);
  const std::vector<std::string> after = format_yaml_lines(fields.after);
  // common[i][j] is the length of the longest common subsequence of before[i..] and after[j..].
  std::vector common(before.size() + 1, std::vector<int>(after.size() + 1));
  for (std::size_t i = before.size(); i-- > 0;) {
    for (std::size_t j = after.size(); j-- > 0;) {
      common[i][j] = before[i] == after[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  std::string text;
  for (std::size_t i = 0, j = 0; i < before.size() || j < after.size();) {
    if (i < before.size() && j < after.size() && before[i] == after[j]) {
      text += "  " + before[i++] + "\n";
      ++j;
    } else if (j == after.size() || (i < before.size() && common[i + 1][j] >= common[i][j + 1])) {
      text += "- " + before[i++] + "\n";
    } else {
      text += "+ " + after[j++] + "\n";
    }
  }
  return text;
}

std::string format_capacity_yaml(const advise::CapacityPlan& plan) {
  std::vector<std::string> nodes;
  for (const advise::NodeGroupIncrease& increase : plan.increases) {
    for (const api::Shared<api::Node>& node : increase.nodes) {
      JsonWriter out;
      out.begin_object().write_field("apiVersion", "v1").write_field("kind", "Node");
      out.write_key("metadata").begin_object().write_field("name", node->meta.name).write_key("labels").begin_object();
      for (const auto& [key, value] : *node->meta.labels) out.write_field(key, value);
      out.end_object().end_object().write_key("spec").begin_object().write_key("taints").begin_array();
      for (const api::Taint& taint : node->taints) {
        out.begin_object()
            .write_field("key", taint.key)
            .write_field("value", taint.value)
            .write_field("effect", get_name(taint.effect))
            .end_object();
      }
      out.end_array().end_object().write_key("status").begin_object().write_key("allocatable").begin_object();
      for (const auto& [name, amount] : node->allocatable) {
        out.write_field(
            name, amount.milli % 1000 == 0 ? std::to_string(amount.to_units()) : fmt::format("{}m", amount.milli));
      }
      nodes.push_back(out.end_object().end_object().end_object().take_text());
    }
  }
  return format_yaml_documents({nodes.begin(), nodes.end()});
}

}  // namespace zonal::report
