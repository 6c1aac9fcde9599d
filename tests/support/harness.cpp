#include "support/harness.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <random>

#include "base/json_writer.h"
#include "input/atomic_file.h"
#include "input/yaml/yaml.h"
#include "live/lab/bulk.h"

namespace zonal::test {
namespace {

struct TempRootDirectory {
  TempRootDirectory() {
    if (::mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot create " + path);
  }
  ~TempRootDirectory() { std::filesystem::remove_all(path); }
  std::string path = std::filesystem::temp_directory_path() / "zonal-test-XXXXXX";
};

}  // namespace

std::string create_temp_directory() {
  static const TempRootDirectory root;
  static std::atomic<int> count = 0;
  std::string path = root.path + "/" + std::to_string(++count);
  std::filesystem::create_directory(path);
  return path;
}

std::string create_temp_file(std::string_view content, std::string_view name) {
  std::string path = create_temp_directory().append("/").append(name);
  input::write_file(path, content);
  return path;
}

CommandResult run_zonal(const std::vector<std::string>& arguments, const KeyValueList& environment) {
  static const std::string home = create_temp_directory();
  const FileDescriptor errors(::memfd_create("stderr", MFD_CLOEXEC));
  const std::string program_override = get_environment_variable("ZONAL");
  SubprocessOptions options{.command = {program_override.empty() ? ZONAL_PROGRAM : program_override},
                            .environment = {{"HOME", home}},
                            .stderr_fd = errors.get()};
  for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "XDG_STATE_HOME", "HTTPS_PROXY", "https_proxy"}) {
    options.environment.emplace_back(name, "");
  }
  options.command.insert(options.command.end(), arguments.begin(), arguments.end());
  options.environment.insert(options.environment.end(), environment.begin(), environment.end());
  SubprocessResult output = run_subprocess(options);
  ::lseek(errors.get(), 0, SEEK_SET);
  return {output.status, std::move(output.text), errors.read_to_end()};
}

std::vector<std::string> parse_yaml_documents(std::string_view yaml) {
  std::vector<std::string> objects;
  while (!yaml.empty()) {
    const std::size_t length = std::min(yaml.find("\n---"), yaml.size() - 1) + 1;
    if (std::string json = input::convert_yaml_to_json(yaml.substr(0, length), "test"); json != "null") {
      objects.push_back(std::move(json));
    }
    yaml.remove_prefix(length);
  }
  return objects;
}

std::string to_list_json(const std::vector<std::string>& objects) {
  JsonWriter out(2);
  out.begin_object()
      .write_key("apiVersion")
      .write_value("v1")
      .write_key("kind")
      .write_value("List")
      .write_key("items")
      .begin_array();
  for (const std::string& object : objects) out.write_raw(object);
  return out.end_array().end_object().take_text();
}

void create_from_yaml(kube::Client& client, std::string_view yaml) {
  for (const std::string& object : parse_yaml_documents(yaml)) live::lab::create_objects(client, {object});
}

std::uint64_t get_first_seed() {
  const bool fresh = get_environment_variable("ZONAL_SEED") == "fresh";
  const std::uint64_t seed = fresh ? std::random_device()() : get_env_number("ZONAL_SEED", 1);
  fmt::print(stderr, "ZONAL_SEED={}\n", seed);
  return seed;
}

void run_in_parallel(std::uint64_t count, const std::function<void(std::uint64_t index)>& job) {
  std::atomic<std::uint64_t> next = 0;
  std::vector<std::jthread> workers;
  while (workers.size() < std::min(count, get_env_number("ZONAL_LABS", 3))) {
    if (!workers.empty()) std::this_thread::sleep_for(std::chrono::seconds(4));
    workers.emplace_back([&] {
      for (std::uint64_t index = next++; index < count; index = next++) EXPECT_NO_THROW(job(index));
    });
  }
}

std::string save_failed_input(std::string name, std::string_view content) {
  const std::filesystem::path directory = std::filesystem::path(ZONAL_PROGRAM).parent_path() / "differences";
  std::filesystem::create_directories(directory);
  std::ranges::replace(name, '/', '-');
  std::string path = directory / (name + ".json");
  input::write_file(path, content);
  return path;
}

std::uint64_t get_env_number(const char* variable, std::uint64_t fallback) {
  const std::string value = get_environment_variable(variable);
  return value.empty() ? fallback : std::stoull(value);
}

}  // namespace zonal::test
