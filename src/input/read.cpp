#include "input/read.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "input/helm.h"
#include "input/json/json_scan.h"
#include "input/pipeline.h"

namespace zonal::input {
namespace {

namespace fs = std::filesystem;

// YAML in flow style also starts with a bracket, but seldom with a quoted key.
bool has_json_prefix(std::string_view text) {
  const auto consume_one_of = [&text](std::string_view characters) {
    text.remove_prefix(std::min(text.find_first_not_of(kJsonWhitespace), text.size()));
    if (text.empty() || !characters.contains(text[0])) return false;
    text.remove_prefix(1);
    return true;
  };
  consume_one_of("[");
  return consume_one_of("{") && consume_one_of("\"}");
}

// Returns true if `raw` contained a document.
bool read_source(std::unique_ptr<InputStream> raw, NonManifestPolicy non_manifest_policy, const ReadOptions& options,
                 api::Pool& pool, api::Objects& into) {
  const std::unique_ptr<InputStream> source = convert_to_utf8(std::move(raw));
  into.get_coverage().sources.add(source->name());
  const auto decode = [&](const std::unique_ptr<DocumentSplitter>& splitter) {
    decode_batches(*splitter, non_manifest_policy, options, pool, into);
    return splitter->has_found_document();
  };
  std::uint32_t line = 1;
  bool found = false;
  if (has_json_prefix(source->peek(1024))) {
    found = decode(create_json_splitter(*source, line));
    if (source->peek(1).empty()) return found;
  }
  strip_release_report(*source);
  return decode(create_yaml_splitter(*source, line)) || found;
}

bool is_manifest_name(std::string_view name) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  if (name == "kustomization.yaml" || name == "kustomization.yml") return false;
  return name.ends_with(".json") || name.ends_with(".yaml") || name.ends_with(".yml");
}

// `visited` prevents infinite recursion through a symlink cycle.
void list_manifests(const fs::path& directory, std::set<fs::path>& visited, std::vector<std::string>& files,
                    InputCoverage& coverage) {
  if (!visited.insert(fs::canonical(directory)).second) return;
  if (fs::exists(directory / "Chart.yaml")) {
    throw api::InputError(
        fmt::format("{0}: this is an unrendered Helm chart; render it first: helm template {0} | zonal drill -f -",
                    directory.string()));
  }
  std::vector<fs::directory_entry> entries(fs::directory_iterator(directory), {});
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    const auto skip_entry = [&](SkippedFile::Reason reason) {
      coverage.skipped_files.add({{.file = std::make_shared<const std::string>(entry.path())}, reason});
    };
    if (name.starts_with('.')) {
      skip_entry(SkippedFile::Reason::kHidden);
    } else if (entry.is_directory()) {
      list_manifests(entry.path(), visited, files, coverage);
    } else if (is_manifest_name(name)) {
      files.push_back(entry.path());
    } else {
      skip_entry(SkippedFile::Reason::kFileName);
    }
  }
}

void read_directory(const std::string& directory, const ReadOptions& options, api::Pool& pool, api::Objects& into) {
  std::vector<std::string> files;
  try {
    std::set<fs::path> visited;
    list_manifests(directory, visited, files, into.get_coverage());
  } catch (const fs::filesystem_error& error) {
    throw api::InputError(fmt::format("{}: cannot be read: {}", error.path1().string(), error.code().message()));
  }
  std::uint64_t previous_bytes = 0;
  std::uint64_t file_bytes = 0;
  ReadOptions file_options = options;
  if (options.on_progress) {
    file_options.on_progress = [&](std::uint64_t bytes) {
      file_bytes = bytes;
      options.on_progress(previous_bytes + bytes);
    };
  }
  bool found = false;
  for (const std::string& file : files) {
    found |= read_source(open_file(file), NonManifestPolicy::kSkip, file_options, pool, into);
    previous_bytes += std::exchange(file_bytes, 0);
  }
  if (!found)
    throw api::InputError(fmt::format("{}: the directory has no manifests in .yaml, .yml or .json files", directory));
}

}  // namespace

void read_path(const std::string& path, const ReadOptions& options, api::Pool& pool, api::Objects& into) {
  std::error_code ignored;  // open_file() reports any error.
  if (path != "-" && fs::is_directory(path, ignored)) return read_directory(path, options, pool, into);
  if (path.starts_with("http://") || path.starts_with("https://")) {
    throw api::InputError("-f does not fetch URLs; pipe the file in, as in: curl -sL URL | zonal drill -f -");
  }
  if (path.ends_with(".tgz")) {
    throw api::InputError(fmt::format(
        "{0}: this is an archive; if it is a Helm chart, render it first: helm template {0} | zonal drill -f -", path));
  }
  if (read_source(open_file(path), NonManifestPolicy::kReject, options, pool, into)) return;
  throw api::InputError(path == "-" ? "stdin: the input is empty; did the command before the pipe fail?"
                                    : fmt::format("{}: the input is empty", path));
}

void read_text(std::string_view text, std::string_view name, const ReadOptions& options, api::Pool& pool,
               api::Objects& into) {
  read_source(open_text(text, name), NonManifestPolicy::kReject, options, pool, into);
}

}  // namespace zonal::input
