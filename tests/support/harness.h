// Helpers shared by the end-to-end tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/subprocess.h"
#include "live/lab/control_plane.h"

// Skips the test if the Kubernetes binaries are missing. Use it at the start of a test or of its SetUp().
#define ZONAL_NEEDS_KUBE()                                                                             \
  if (const std::string missing = ::zonal::live::lab::describe_missing_binaries(); !missing.empty()) { \
    if (::zonal::get_environment_variable("ZONAL_REQUIRE_KUBE") == "1") FAIL() << missing;             \
    GTEST_SKIP() << "Skipped, with no real control plane to test against: " << missing;                \
  }

namespace zonal::test {

struct CommandResult {
  int status = 0;
  std::string out;
  std::string err;
};

// Runs the built zonal, isolated from the user's kubeconfig, lab and proxy.
[[nodiscard]] CommandResult run_zonal(const std::vector<std::string>& arguments, const KeyValueList& environment = {});

// The directory is removed when the test program exits.
[[nodiscard]] std::string create_temp_directory();
[[nodiscard]] std::string create_temp_file(std::string_view content, std::string_view name = "input.json");

// Converts each document of a YAML stream to JSON, for lab::create_objects().
[[nodiscard]] std::vector<std::string> parse_yaml_documents(std::string_view yaml);
[[nodiscard]] std::string to_list_json(const std::vector<std::string>& objects);

// Creates the objects of a YAML stream sequentially.
void create_from_yaml(kube::Client& client, std::string_view yaml);

// Returns the value of the environment variable `variable`, or `fallback` if it is unset.
[[nodiscard]] std::uint64_t get_env_number(const char* variable, std::uint64_t fallback);

// Returns $ZONAL_SEED (default 1; "fresh" picks a random seed), and prints it so that the run can be reproduced.
[[nodiscard]] std::uint64_t get_first_seed();

// Runs `count` jobs that each start a lab, $ZONAL_LABS (default 3) at a time. Starts are staggered, because a lab is
// CPU-bound only during startup.
void run_in_parallel(std::uint64_t count, const std::function<void(std::uint64_t index)>& job);

// Saves the input of a failed comparison in the build directory, and returns its path.
[[nodiscard]] std::string save_failed_input(std::string name, std::string_view content);

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) { return text.contains(part); }

}  // namespace zonal::test
