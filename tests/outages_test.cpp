// Compares the drill with the real controllers on generated workloads. ZONAL_OUTAGES sets the number of outages, and
// ZONAL_SEED the first seed.
#include <fmt/core.h>
#include <fmt/format.h>

#include <atomic>

#include "base/json.h"
#include "input/atomic_file.h"
#include "support/harness.h"
#include "support/random_workloads.h"

namespace zonal::test {
namespace {

std::vector<std::string> generate_failure_flags(const RandomWorkloads& input, std::uint64_t seed) {
  RandomSource random(~seed);
  std::vector<std::string> flags = {"--mode", seed % 3 == 0 ? "deleted" : "unreachable"};
  const bool one_node = random.next_bool(20);
  flags.insert(flags.end(),
               {one_node ? "--node" : "--zone", random.pick_one(one_node ? input.nodes() : input.zones())});
  if (input.zones().size() > 2 && random.next_bool(15))
    flags.insert(flags.end(), {"--zone", random.pick_one(input.zones())});
  return flags;
}

struct OutageCounts {
  std::atomic<int> workloads = 0;
  std::atomic<int> deterministic = 0;
  std::atomic<int> write_races = 0;
  std::atomic<int> differences = 0;
};

void verify_outage(std::uint64_t seed, OutageCounts& counts) {
  const RandomWorkloads input(seed);
  const std::string start = create_temp_directory() + "/start.json";
  std::vector<std::string> command = generate_failure_flags(input, seed);
  const std::string flags = fmt::format("{}", fmt::join(command, " "));
  command.insert(command.begin(), {"lab", "verify", "-f", create_temp_file(to_list_json(input.objects())), "-o", "json",
                                   "--save", start});
  const CommandResult result = run_zonal(command);
  ASSERT_LT(result.status, 2) << "seed " << seed << ": " << result.err;
  JsonParser parser;
  for (const auto [name, workload] : parser.parse(result.out)["workloads"].get_fields()) {
    ++counts.workloads;
    counts.deterministic += workload["certain"].get_bool() ? 1 : 0;
    counts.write_races += workload["byRace"].get_bool() ? 1 : 0;
    if (workload["agrees"].get_bool()) continue;
    ++counts.differences;
    ADD_FAILURE() << name << ": " << workload.dump() << "\nzonal lab verify " << flags << " --speed 10, from "
                  << save_failed_input(fmt::format("outage-{}", seed), input::read_file(start));
  }
}

TEST(Outages, SharedVolumeIsNotZonalAndBetaCronJobLoads) {
  ZONAL_NEEDS_KUBE();
  const std::string input = create_temp_file(R"(
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: files}, provisioner: efs.csi.aws.com}
---
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: nightly}
spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: c, image: c}]
      terminationGracePeriodSeconds: 0
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: files, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
)",
                                             "input.yaml");
  const CommandResult result = run_zonal({"lab", "verify", "-f", input, "-o", "json"});
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_EQ(JsonParser().parse(result.out)["workloads"]["StatefulSet/default/db"]["real"]["readyAfter"].get_int32(), 1);
}

TEST(Outages, OutcomesMatchDrill) {
  ZONAL_NEEDS_KUBE();
  const std::uint64_t count = get_env_number("ZONAL_OUTAGES", 3);
  const std::uint64_t first = get_first_seed();
  OutageCounts counts;
  run_in_parallel(count, [&](std::uint64_t index) { verify_outage(first + index, counts); });
  fmt::print("{} outages affected {} workloads ({} deterministic, {} with a write race): {} differ\n", count,
             counts.workloads.load(), counts.deterministic.load(), counts.write_races.load(),
             counts.differences.load());
  EXPECT_GT(counts.workloads, 0);
}

}  // namespace
}  // namespace zonal::test
