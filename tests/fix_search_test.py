"""zonal fix on generated clusters, against the drill on fresh seeds and against brute force.

ZONAL_FIX_CLUSTERS and ZONAL_FIX_CASES set the case counts, and ZONAL_FIX_SEED the first seed.
"""

import collections
import itertools
import random
import unittest

from drill_support import (
    HOST,
    ZONE,
    make_anti_affinity_spec,
    make_deployment,
    make_live_objects,
    make_node,
    make_pod_spec,
    make_spread,
    make_spread_spec,
    run_json,
)
from fix_support import find_failing_workloads, get_fixed_objects, get_seeds, make_random_cluster

POOL = "eks.amazonaws.com/nodegroup"
MIN_AGREEMENT_RATIO = 0.95


class Fixes(unittest.TestCase):
    def test_every_offered_fix_passes_on_fresh_seeds(self):
        fixed_count = unfixed_count = 0
        for seed in get_seeds("ZONAL_FIX_CLUSTERS", 12):
            with self.subTest(seed=seed):
                objects = make_random_cluster(seed)
                result = run_json(objects, "fix")
                fixed = {key for key, each in result["workloads"].items() if each["fixed"]}
                fixed_count, unfixed_count = (
                    fixed_count + len(fixed),
                    unfixed_count + len(result["workloads"]) - len(fixed),
                )
                self.assertEqual(set(result["workloads"]), find_failing_workloads(objects))
                after = find_failing_workloads(objects + get_fixed_objects(objects), f"--seed={seed + 1000}")
                self.assertEqual(after & fixed, set())
                if regressions := after - set(result["workloads"]):
                    # Some fail in a few runs in a thousand, with or without fixes, and the first drill missed them.
                    self.assertEqual(regressions - find_failing_workloads(objects, "--runs=1000"), set())
        print(f"{fixed_count} fixes offered, and {unfixed_count} workloads with none")
        self.assertGreater(fixed_count, unfixed_count)


def make_nearly_full_cluster(rng):
    """Returns the CPU size of each node pool, and the objects. More nodes can satisfy every workload's rules."""
    pools = dict([("small", 4), ("large", 8)][: rng.randint(1, 2)])
    objects = [
        make_node(f"{pool}-{zone}{i}", zone, cpu, {POOL: pool})
        for pool, cpu in pools.items()
        for zone in "abc"
        for i in range(rng.randint(1, 3 - len(pools)))
    ]
    free_cpu = rng.uniform(0.65, 0.95) * sum(int(each["status"]["allocatable"]["cpu"]) for each in objects)
    for name in "uvwxyz":
        cpu, replicas = rng.choice([0.5, 1, 1, 1.5, 2, 3]), rng.randint(3, 6)
        if cpu * replicas <= free_cpu:
            free_cpu -= cpu * replicas
            rules = (
                make_anti_affinity_spec(name, cpu=str(cpu))
                if rng.random() < 0.2 and replicas <= 4
                else make_pod_spec(cpu=str(cpu))
            )
            if len(pools) > 1 and rng.random() < 0.25:
                rules["nodeSelector"] = {POOL: rng.choice(list(pools))}
            objects.append(make_deployment(name, replicas, rules))
    return pools, objects


def has_enough_capacity(objects):
    for runs in (1, 20):
        drill = run_json(objects, "drill", f"--runs={runs}")
        if drill["unplaced"] or any(
            each["pending"] for scenario in drill["scenarios"] for each in scenario["workloads"].values()
        ):
            return False
    return True


def find_min_node_count(pools, objects):
    kinds = list(itertools.product(pools, "abc"))
    for size in itertools.count():
        for plan in itertools.combinations_with_replacement(kinds, size):
            if has_enough_capacity(
                objects + [make_node(f"new{i}", zone, pools[pool], {POOL: pool}) for i, (pool, zone) in enumerate(plan)]
            ):
                return size


def make_skewed_workload(rng):
    """Returns the nodes, the maxSkew for each topology key, and each pod's node name."""
    cluster = [make_node(f"{zone}{i}", zone, 16) for zone in "abc" for i in range(rng.randint(1, 3))]
    limits = {ZONE: rng.choice([1, 1, 2])}
    if rng.random() < 0.5:
        limits[HOST] = rng.choice([1, 2])
    survivors = [each["metadata"]["name"] for each in cluster if each["metadata"]["labels"][ZONE] != "a"]
    return cluster, limits, [rng.choice(survivors) for _ in range(rng.randint(3, 8))]


def find_min_eviction_count(cluster, limits, node_names):
    """Searches breadth-first over the evictions and placements that `limits` allows. Returns None if unsolvable."""
    labels = {each["metadata"]["name"]: each["metadata"]["labels"] for each in cluster}

    def count_pods_by_domain(state, key):
        return {
            domain: sum(labels[name][key] == domain for name in state)
            for domain in {each[key] for each in labels.values()}
        }

    eviction_counts, queue = {tuple(sorted(node_names)): 0}, collections.deque([tuple(sorted(node_names))])
    while queue:
        state = queue.popleft()
        if all(
            max(count_pods_by_domain(state, key).values()) - min(count_pods_by_domain(state, key).values()) <= max_skew
            for key, max_skew in limits.items()
        ):
            return eviction_counts[state]
        for evicted_index in range(len(state)):
            remaining = state[:evicted_index] + state[evicted_index + 1 :]
            domain_counts = {key: count_pods_by_domain(remaining, key) for key in limits}
            for name in labels:
                after = tuple(sorted(remaining + (name,)))
                if after not in eviction_counts and all(
                    domain_counts[key][labels[name][key]] + 1 - min(domain_counts[key].values()) <= max_skew
                    for key, max_skew in limits.items()
                ):
                    eviction_counts[after] = eviction_counts[state] + 1
                    queue.append(after)
    return None


class BruteForce(unittest.TestCase):
    def assert_agreement(self, label, pairs):
        differing = {seed: pair for seed, pair in pairs.items() if pair[0] != pair[1]}
        print(
            f"{label}: {len(pairs) - len(differing)} of {len(pairs)} equal brute force, and "
            f"{sum(bool(optimum) for _, optimum in pairs.values())} have a nonzero optimum; "
            f"(zonal, best) by seed: {differing}"
        )
        self.assertGreaterEqual(1 - len(differing) / len(pairs), MIN_AGREEMENT_RATIO)

    def test_nodes_to_add(self):
        pairs = {}
        for seed in get_seeds("ZONAL_FIX_CASES", 5):
            pools, objects = make_nearly_full_cluster(random.Random(seed))
            plan = run_json(objects, "fix", "--capacity")
            pairs[seed] = plan["nodes"], find_min_node_count(pools, objects)
            self.assertLessEqual(plan["lowerBound"], pairs[seed][1], seed)
        self.assert_agreement("nodes", pairs)

    def test_evictions(self):
        pairs = {}
        for seed in get_seeds("ZONAL_FIX_CASES", 40):
            cluster, limits, node_names = make_skewed_workload(random.Random(seed))
            rules = make_spread_spec(*(make_spread("web", key, maxSkew=max_skew) for key, max_skew in limits.items()))
            plan = run_json(
                [*cluster, *make_live_objects(make_deployment("web", len(node_names), rules), node_names)],
                "fix",
                "--rebalance",
            )
            is_restored = all(each["restored"] for each in plan["workloads"].values())
            pairs[seed] = (
                len(plan["evictions"]) if is_restored else None,
                find_min_eviction_count(cluster, limits, node_names),
            )
        self.assert_agreement("evictions", pairs)


if __name__ == "__main__":
    unittest.main()
