// Checks that any kubeconfig yields a configuration or an InputError. Loading opens no connection and runs no program.
#include <fcntl.h>
#include <unistd.h>

#include <cassert>
#include <cstdlib>

#include "input/yaml/yaml.h"
#include "kube/config.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace zonal;
  static const std::string path = [] {
    std::string directory = "/tmp/zonal-fuzz-XXXXXX";
    if (mkdtemp(directory.data()) == nullptr) std::abort();
    return directory + "/config";
  }();
  try {
    // A kubeconfig references other files; skip inputs whose paths could leave its directory.
    const std::string json = input::convert_yaml_to_json({bytes, size}, "fuzz");
    if (json.contains("\"/") || json.contains("..")) return -1;
    const int file = open(path.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0600);
    if (write(file, bytes, size) != static_cast<ssize_t>(size) || close(file) != 0) std::abort();
    const kube::ClientConfig config = kube::load_config({.kubeconfig = path});
    assert(config.server.url.contains("://"));
  } catch (const api::InputError&) {
    return 0;
  }
  return 0;
}
