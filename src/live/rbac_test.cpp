// Compares the roles in deploy/ with the kinds that zonal requests.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "api/kinds.h"
#include "input/atomic_file.h"
#include "input/yaml/yaml.h"
#include "live/scheduler/cache/update.h"

namespace zonal::live {
namespace {

using Grants = std::set<std::string>;  // Each is "VERB GROUP/RESOURCE NAME", where an empty NAME allows all.

Grants read_grants(const std::string& file_name) {
  const std::string yaml = input::read_file(ZONAL_SOURCE_DIR "/deploy/" + file_name);
  Grants grants;
  JsonParser parser;
  for (const auto document : std::views::split(yaml, std::string_view("\n---\n"))) {
    const Json role = parser.parse(input::convert_yaml_to_json(std::string_view(document), file_name));
    for (const Json rule : role["rules"].get_items()) {
      std::vector<std::string> names = rule["resourceNames"].get_strings();
      if (names.empty()) names.emplace_back();
      for (const std::string& verb : rule["verbs"].get_strings())
        for (const std::string& group : rule["apiGroups"].get_strings())
          for (const std::string& resource : rule["resources"].get_strings())
            for (const std::string& name : names)
              grants.insert(fmt::format("{} {}/{} {}", verb, group, resource, name));
    }
  }
  return grants;
}

void add_grants(Grants& grants, std::initializer_list<std::string_view> verbs, std::string_view kind_name,
                std::string_view name = "", std::string_view subresource = "") {
  const api::Kind& kind = api::get_kind(kind_name);
  for (const std::string_view verb : verbs)
    grants.insert(fmt::format("{} {}/{}{} {}", verb, kind.group, kind.plural, subresource, name));
}

Grants make_watch_grants() {
  Grants grants;
  for (std::size_t index = 0; index < scheduler::kKindCount; ++index)
    add_grants(grants, {"list", "watch"}, get_name(static_cast<scheduler::WatchedKind>(index)));
  return grants;
}

TEST(Rbac, ReaderGrantsExactlyTheListedKinds) {
  Grants expected;
  for (const api::Kind& kind : api::get_kinds()) {
    if (kind.listing == api::Kind::Listing::kAll) add_grants(expected, {"get", "list"}, kind.name);
    for (const std::string_view name : kind.listed_names) add_grants(expected, {"get", "list"}, kind.name, name);
  }
  EXPECT_EQ(read_grants("reader.yaml"), expected);
}

TEST(Rbac, ShadowGrantsExactlyTheWatchedKinds) { EXPECT_EQ(read_grants("shadow.yaml"), make_watch_grants()); }

TEST(Rbac, SchedulerGrantsExactlyTheWatchedKindsAndItsWrites) {
  Grants expected = make_watch_grants();
  add_grants(expected, {"create"}, "Pod", "", "/binding");
  add_grants(expected, {"patch"}, "Pod", "", "/status");
  add_grants(expected, {"delete"}, "Pod");
  add_grants(expected, {"patch"}, "PersistentVolumeClaim");
  add_grants(expected, {"patch"}, "PersistentVolume");
  add_grants(expected, {"create"}, "Event");
  add_grants(expected, {"get", "update"}, "Lease", "zonal");
  EXPECT_EQ(read_grants("scheduler.yaml"), expected);
}

}  // namespace
}  // namespace zonal::live
