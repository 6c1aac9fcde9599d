// The state that a scheduler retains between decisions: compiled profiles and pods, the sampling cursor, and scratch
// buffers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/abseil.h"
#include "schedule/preemption/preemptible_capacity.h"
#include "schedule/preemption/victim_order.h"
#include "schedule/scheduler.h"
#include "schedule/scoring/score_accumulator.h"

namespace zonal::schedule {

using PluginWeights = std::array<std::int32_t, api::kPluginCount>;

class Engine {
 public:
  Engine(cluster::Cluster& cluster, const Options& options);
  Engine(cluster::Cluster& copy, const Engine& other);

  void restart(std::uint64_t seed);
  // Returns the same value until advance_random(), so that a failed cycle does not change later decisions.
  [[nodiscard]] std::uint32_t get_random() const;
  void advance_random() { ++random_state_; }

  [[nodiscard]] cluster::Cluster& get_cluster() { return cycle_.cluster; }
  [[nodiscard]] const CompiledProfile* find_profile(std::string_view scheduler_name) const;
  const CompiledPod& get_compiled_pod(PodId pod);
  CycleState& begin_cycle(PodId pod);

  // These functions operate on the cycle that begin_cycle() last started.
  NodeId select_node();
  const NodeSample& collect_all_feasible_nodes();
  // Scores the sample with `weights`, and returns `weights` with 0 for each skipped plugin.
  PluginWeights score_sample(PluginWeights weights);
  [[nodiscard]] PreemptibleCapacity& preemptible_capacity() { return preemptible_capacity_; }
  [[nodiscard]] VictimOrderCache& victim_orders() { return victim_orders_; }
  [[nodiscard]] const ScoreAccumulator& accumulator() const { return accumulator_; }

 private:
  // The labels of replicas can differ, as in a StatefulSet, in ways that rarely affect scheduling. The key contains
  // only what affects compilation.
  struct CompiledPodKey {
    cluster::PodSpecId spec_id = cluster::PodSpecId::kNone;
    NodeId pinned_node = NodeId::kNone;
    std::size_t selectors = 0;

    bool operator==(const CompiledPodKey&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const CompiledPodKey& key) {
      return Hash::combine(std::move(hash), key.spec_id, key.pinned_node, key.selectors);
    }
  };
  struct PodSpecCacheEntry {
    enum class SpreadSource : std::uint8_t { kUnknown, kExplicit, kByLabelKeys, kDefault };
    CompiledPodKey last_key;
    std::uint32_t last_compiled_index = 0;
    SpreadSource spread = SpreadSource::kUnknown;
    bool spread_may_be_hard = false;
  };

  [[nodiscard]] PodSpecCacheEntry make_cache_entry(const api::PodSpec& spec) const;
  [[nodiscard]] CompiledPodKey make_key(const cluster::Pod& pod, const PodSpecCacheEntry& entry);
  [[nodiscard]] CompiledPod compile_pod(PodId pod);
  template <typename Visit>
  void for_each_counter(const cluster::Pod& pod, const CompiledPod& compiled_pod, const Visit& visit);

  std::vector<CompiledProfile> profiles_;  // The first entry is the default scheduler's profile.
  bool scores_every_node_;
  std::vector<CompiledPod> compiled_pods_;
  absl::flat_hash_map<CompiledPodKey, std::uint32_t> compiled_pod_indexes_;
  cluster::IdTable<cluster::PodSpecId, PodSpecCacheEntry> spec_cache_;

  NodeId cursor_{};
  std::uint64_t random_state_ = 0;
  CycleState cycle_;
  PreemptibleCapacity preemptible_capacity_;
  VictimOrderCache victim_orders_;
  NodeSample sample_;
  ScoreAccumulator accumulator_{sample_};
};

}  // namespace zonal::schedule
