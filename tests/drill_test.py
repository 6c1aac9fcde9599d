"""End-to-end tests of zonal drill, rollout, scale and drain."""

import json
import os
import pathlib
import random
import subprocess
import unittest

from drill_support import (
    HOST,
    ZONE,
    get_endings,
    make_anti_affinity_spec,
    make_budget,
    make_deployment,
    make_live_objects,
    make_node,
    make_nodes,
    make_object,
    make_pod,
    make_pod_spec,
    make_service,
    make_spread,
    make_spread_spec,
    make_stateful_set,
    make_storage_class,
    make_workload,
    run_json,
    run_zonal,
    simulate_outage,
)

ROOT = pathlib.Path(__file__).parent.parent
ONE_NODE_PER_ZONE = ["a1", "b1", "c1"]


def make_tolerating_spec(**fields):
    return make_pod_spec(tolerations=[{"key": "node.kubernetes.io/unreachable", "operator": "Exists", **fields}])


def make_random_cluster(seed):
    rng = random.Random(seed)
    objects = [
        *make_nodes(*(rng.randint(1, 4) for _ in range(3))),
        make_storage_class(),
        make_object("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
    ]
    for name in (f"w{i}" for i in range(10)):
        fields = {"cpu": rng.choice(["100m", "500m", "1"]), "priorityClassName": rng.choice(["", "high"])}
        rules = rng.choice(
            [
                make_pod_spec(**fields),
                make_anti_affinity_spec(name, rng.choice([HOST, ZONE]), **fields),
                make_spread_spec(make_spread(name, rng.choice([HOST, ZONE])), **fields),
            ]
        )
        replicas = rng.randint(1, 5)
        objects.append(
            rng.choice([make_deployment(name, replicas, rules), make_stateful_set(name, replicas, rules, disks=True)])
        )
    return objects


class Verdicts(unittest.TestCase):
    def test_tolerations_decide_when_pods_are_replaced(self):
        for fields, verdict, recovered_at in (
            ({"effect": "NoExecute", "tolerationSeconds": 20}, "recovers", 75),
            ({"effect": "NoExecute", "tolerationSeconds": 3600}, "slow", 3655),
            ({"effect": "NoExecute"}, "stuck", None),
        ):
            web = simulate_outage(
                [
                    *make_nodes(1, 1, 1),
                    *make_live_objects(make_deployment("web", 3, make_tolerating_spec(**fields)), ONE_NODE_PER_ZONE),
                ]
            )["web"]
            self.assertEqual((web["verdict"], web["recoveredAt"]), (verdict, recovered_at))

    def test_drill_terminates_when_pods_are_repeatedly_bound_to_dead_nodes(self):
        looping = {
            **make_tolerating_spec(tolerationSeconds=0),
            "nodeSelector": {ZONE: "a"},
            "terminationGracePeriodSeconds": 0,
        }
        web = simulate_outage([*make_nodes(), make_deployment("web", 2, looping)])["web"]
        self.assertEqual((web["readyAfter"], web["pending"]), (0, 0))
        self.assertIn("bound to dead nodes", web["cause"])

    def test_pods_that_are_evicted_at_once_fill_the_dead_nodes_with_terminating_pods(self):
        looping = {**make_tolerating_spec(tolerationSeconds=0), **make_pod_spec(cpu="1m"), "nodeSelector": {ZONE: "a"}}
        web = simulate_outage([*make_nodes(), make_deployment("web", 2, looping)])["web"]
        self.assertEqual((web["readyAfter"], web["pending"]), (0, 2))
        self.assertIn("Too many pods", web["message"])

    def test_node_deletion_requeues_pod_rejected_by_spread_but_not_by_affinity(self):
        term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}}
        self_affinity_spec = make_pod_spec(
            affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        )
        for rules, node_names, recovered_at in (
            (make_spread_spec(make_spread("web")), ONE_NODE_PER_ZONE + ONE_NODE_PER_ZONE, 200),
            (self_affinity_spec, ["a1", "a2"], 530),
        ):
            rules = {
                **rules,
                "tolerations": make_tolerating_spec(effect="NoExecute", tolerationSeconds=0)["tolerations"],
            }
            objects = [*make_nodes(), *make_live_objects(make_deployment("web", len(node_names), rules), node_names)]
            self.assertEqual(
                simulate_outage(objects, "--delete-after=200s", mode="deleted")["web"]["recoveredAt"], recovered_at
            )

    def test_terminating_pod_does_not_requeue_pod_rejected_by_spread(self):
        # db-2 is pending because zone c has no free CPU. It fits in zone a once db-0 terminates there, at 355 s.
        cluster = [*make_nodes(2, 1, 0), make_node("c1", "c", cpu="1m")]
        for grace_period, recovered_at in ((30, 685), (0, 355)):
            db = make_stateful_set(
                "db",
                3,
                make_spread_spec(make_spread("db"), terminationGracePeriodSeconds=grace_period),
                podManagementPolicy="Parallel",
            )
            scenario = run_json(
                [*cluster, *make_live_objects(db, ["a1", "b1"])], "drill", "--node=a1", "--mode=unreachable"
            )
            self.assertEqual(
                scenario["scenarios"][0]["workloads"]["StatefulSet/default/db"]["recoveredAt"], recovered_at
            )

    def test_spread_that_no_longer_rejects_a_pod_does_not_requeue_it(self):
        # Affinity requires db-0's zone for db-1, and the spread forbids it. Once that zone is tainted, only the
        # affinity rejects db-1.
        term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "db"}}}
        rules = make_spread_spec(
            make_spread("db"),
            terminationGracePeriodSeconds=0,
            affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        )
        db = make_stateful_set("db", 2, rules, disks=True, podManagementPolicy="Parallel")
        self.assertEqual(
            simulate_outage([*make_nodes(1, 1, 0), make_storage_class(), db])["db"]["recoveredAt"], 355 + 330
        )

    def test_any_of_the_pods_that_started_together_may_be_the_victim(self):
        high = make_object("scheduling.k8s.io/v1", "PriorityClass", "high", value=100)
        urgent = make_live_objects(
            make_deployment("urgent", 1, make_pod_spec(cpu="1", priorityClassName="high")), ["a1"]
        )
        equal_priority_objects = [
            each
            for name in "wxyz"
            for each in make_live_objects(make_deployment(name, 1, make_pod_spec(cpu="1")), ["b1"])
        ]
        result = simulate_outage([*make_nodes(1, 1, 0), high, *urgent, *equal_priority_objects], "--runs=50")
        self.assertEqual([result[name]["verdict"] for name in "wxyz"], ["down"] * 4)
        drained = run_json([*make_nodes(1, 1, 0), high, *urgent, *equal_priority_objects], "drain", "a1", "--runs=50")
        self.assertEqual([get_endings(drained, name)[0]["outcome"] for name in "wxyz"], ["short"] * 4)

    def test_evictions_stop_in_a_small_zone_that_is_mostly_down(self):
        objects = [*make_nodes(5, 2, 2), *make_live_objects(make_deployment("web", 4), ["a1", "a2", "a3", "b1"])]
        scenario = run_json(objects, "drill", "--node=a1", "--node=a2", "--node=a3")["scenarios"][0]
        self.assertEqual((scenario["zones"]["a"], scenario["taintedAt"]), ("PartialDisruption", [55]))
        self.assertIn("PartialDisruption", scenario["workloads"]["Deployment/default/web"]["cause"])

    def test_workloads_behind_one_service_share_min_ready(self):
        versions = [
            *make_nodes(1, 1, 1),
            *make_live_objects(make_deployment("v1", 1, labels={"tier": "web"}), ["a1"]),
            *make_live_objects(make_deployment("v2", 1, labels={"tier": "web"}), ["b1"]),
        ]
        shared = make_service("web", {"tier": "web"})
        self.assertEqual(simulate_outage(versions)["v1"]["verdict"], "down")
        self.assertEqual(simulate_outage([*versions, shared])["v1"]["verdict"], "recovers")
        self.assertEqual(
            simulate_outage([*versions, shared, make_service("own", {"app": "v1"})])["v1"]["verdict"], "down"
        )

    def test_lost_majority_is_unknown_until_min_ready_or_quorum_is_configured(self):
        objects = [*make_nodes(), *make_live_objects(make_stateful_set("db", 3), ["a1", "a2", "b1"])]
        for rule, verdict in (
            ({}, "unknown"),
            ({"quorum": True}, "down"),
            ({"minReady": 1}, "degraded"),
            ({"minReady": "50%"}, "down"),
        ):
            config = {"workloads": [{"match": "StatefulSet/*/d*", **rule}]}
            self.assertEqual(simulate_outage(objects, config=config)["db"]["verdict"], verdict, rule)

    def test_only_a_job_that_exceeds_its_backoff_limit_is_down(self):
        def make_job(name, backoff_limit):
            template = {
                "spec": make_spread_spec(make_spread(name, whenUnsatisfiable="ScheduleAnyway")),
                "metadata": {"labels": {"app": name}},
            }
            return make_object(
                "batch/v1", "Job", name, spec={"parallelism": 3, "backoffLimit": backoff_limit, "template": template}
            )

        result = simulate_outage([*make_nodes(), make_job("retrying", 6), make_job("no-retries", 0)])
        self.assertEqual((result["retrying"]["verdict"], result["no-retries"]["verdict"]), ("recovers", "down"))

    def test_a_shift_evicts_nothing(self):
        result = simulate_outage(
            [*make_nodes(), *make_live_objects(make_deployment("web", 3), ONE_NODE_PER_ZONE), make_pod("lone", "a1")],
            mode="shift",
        )
        self.assertEqual((result["web"]["verdict"], result["lone"]["verdict"]), ("degraded", "down"))

    def test_previously_broken_workloads_are_listed_separately(self):
        result = run_json(
            [*make_nodes(), make_deployment("web", 3), make_pod("huge", None, pod_spec=make_pod_spec(cpu="64"))],
            "drill",
        )
        self.assertEqual((result["status"], list(result["brokenBefore"])), (0, ["Pod/default/huge"]))

    def test_overlaid_template_is_rolled_out_first(self):
        objects = [
            *make_nodes(),
            *make_live_objects(make_deployment("web", 6, make_spread_spec(make_spread("web"))), ONE_NODE_PER_ZONE * 2),
        ]
        fixed = make_deployment(
            "web",
            None,
            make_spread_spec(make_spread("web", nodeTaintsPolicy="Honor", matchLabelKeys=["pod-template-hash"])),
        )
        self.assertEqual((run_json(objects, "drill")["status"], run_json([*objects, fixed], "drill")["status"]), (1, 0))


class Changes(unittest.TestCase):
    def test_each_kind_rolls_within_its_strategy(self):
        recreate, surge = {"type": "Recreate"}, {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
        for manifest, expected_ready_min in (
            (make_deployment("w", 8), 6),
            (make_deployment("w", 3), 3),
            (make_deployment("w", 3, strategy=recreate), 0),
            (make_stateful_set("w", 3), 2),
            (make_workload("DaemonSet", "w", None), 5),
            (make_workload("DaemonSet", "w", None, updateStrategy=surge), 6),
        ):
            result = run_json([*make_nodes(), manifest], "rollout", "w", "--pod-start-up=10s")
            self.assertEqual(
                (result["finishes"], get_endings(result, "w")[0]["readyMin"]), (True, expected_ready_min), manifest
            )

    def test_rollout_uses_the_overlaid_template(self):
        objects = [
            *make_nodes(),
            *make_live_objects(make_deployment("web", 3), ONE_NODE_PER_ZONE),
            make_deployment("web", None, make_pod_spec(cpu="5")),
        ]
        (ending,) = get_endings(run_json(objects, "rollout", "web"), "web")
        self.assertEqual((ending["outcome"], ending["readyAfter"], ending["pending"]), ("blocked", 3, 1))

    def test_a_zonal_shift_blocks_a_rollout_with_a_hard_spread(self):
        objects = [
            *make_nodes(),
            make_deployment("web", 3, make_spread_spec(make_spread("web", matchLabelKeys=["pod-template-hash"]))),
        ]
        self.assertTrue(run_json(objects, "rollout", "web")["finishes"])
        self.assertFalse(run_json(objects, "rollout", "web", "--after=shift=a")["finishes"])

    def test_drain_rate_is_limited_by_budgets(self):
        objects = [*make_nodes(), *make_live_objects(make_deployment("web", 3), ["a1", "a1", "a2"])]
        result = run_json([*objects, make_budget("web", maxUnavailable=1)], "drain", "--zone=a", "--pod-start-up=10s")
        self.assertEqual((result["status"], result["longest"], get_endings(result, "web")[0]["readyMin"]), (0, 30, 2))
        blocked = run_json([*objects, make_budget("web", minAvailable=3)], "drain", "a1")
        self.assertEqual(blocked["status"], 1)
        self.assertIn("PodDisruptionBudget default/web", get_endings(blocked, "web")[0]["cause"])

    def test_drain_reports_pods_that_are_not_replaced(self):
        result = run_json(
            [*make_nodes(), make_deployment("web", 3, make_anti_affinity_spec("web", ZONE)), make_pod("lone", "a1")],
            "drain",
            "--zone=a",
        )
        self.assertEqual([get_endings(result, name)[0]["outcome"] for name in ("web", "lone")], ["short", "short"])


class CommandLine(unittest.TestCase):
    def test_example_reports_its_cause_within_100_columns(self):
        process = subprocess.run(
            [os.environ["ZONAL"], "drill", "-f", ROOT / "examples/shop.yaml"], text=True, capture_output=True
        )
        self.assertEqual(process.returncode, 1)
        self.assertIn("still counts", process.stdout)
        self.assertLessEqual(max(map(len, process.stdout.splitlines())), 100)
        self.assertNotIn("\033", process.stdout)

    def test_the_table_stays_short_for_many_workloads(self):
        process = run_zonal([make_deployment(f"w{i}", 1 + i % 3) for i in range(600)], "drill", "--runs=1")
        self.assertLess(len(process.stdout.splitlines()), 60)

    def test_errors_suggest_valid_values(self):
        objects = [*make_nodes(), make_deployment("web", 3)]
        for arguments, config, expected_error in (
            (["drill", "--zone=d"], None, "there are a, b and c"),
            (["drill", "--after=explode=a"], None, "outage=ZONE"),
            (["rollout", "shop"], None, "Deployment/default/web"),
            (
                ["drill"],
                "workloads:\n- match: web\n  minready: 2\n",
                "workloads[0].minready: unknown key; did you mean minReady?",
            ),
            (["drill"], "podStartUp: 30\n", ".zonal.yaml: podStartUp: must be a duration"),
        ):
            process = run_zonal(objects, *arguments, config=config)
            self.assertEqual(process.returncode, 2)
            self.assertIn(expected_error, process.stderr)

    def test_the_schema_has_the_keys_that_are_read(self):
        schema = json.loads((ROOT / "schema/config.schema.json").read_text())["properties"]
        unknown_key = {"zzzzzzzzzzzzzzzzzzzzzzzzzzzzzz": 1}
        for config, keys in (
            (unknown_key, schema),
            *(
                ({name: [unknown_key]}, schema[name]["items"]["properties"])
                for name in ("workloads", "owners", "nodePools")
            ),
        ):
            listed = run_zonal([make_deployment("web", 1)], "drill", config=config).stderr.split("the keys here are ")[
                1
            ]
            self.assertEqual(set(listed.replace(",", "").split()) - {"and"}, set(keys))


class Properties(unittest.TestCase):
    def test_results_depend_on_neither_threads_nor_other_scenarios(self):
        for seed in range(12):
            objects = make_random_cluster(seed)
            full_report = run_json(objects, "drill", "--runs=4", "--threads=1")
            self.assertEqual(full_report, run_json(objects, "drill", "--runs=4", "--threads=3"), seed)
            self.assertEqual(
                full_report["scenarios"][4:], run_json(objects, "drill", "--runs=4", "--zone=c")["scenarios"], seed
            )

    def test_ready_counts_agree_with_verdicts(self):
        for seed in range(12):
            for scenario in run_json(make_random_cluster(seed), "drill")["scenarios"]:
                for each in scenario["workloads"].values():
                    self.assertLessEqual(each["readyMin"], min(each["readyBefore"], each["readyAfter"]))
                    self.assertEqual(each["recoveredAt"] is None, each["readyAfter"] < each["readyBefore"])
                    self.assertEqual(each["verdict"] == "down", each["readyMin"] == 0 < each["readyBefore"])
                    self.assertEqual(each["message"] is None, each["pending"] == 0, (seed, each))


if __name__ == "__main__":
    unittest.main()
