"""Failures that users of Kubernetes reported in public. Each test is named after its report."""

import unittest

from drill_support import (
    HOST,
    ZONE,
    get_endings,
    make_anti_affinity_spec,
    make_deployment,
    make_live_objects,
    make_node,
    make_nodes,
    make_pod,
    make_pod_spec,
    make_spread,
    make_spread_spec,
    make_stateful_set,
    make_storage_class,
    run_json,
    simulate_outage,
)


def get_unplaced_workload(objects):
    result = run_json(objects, "drill")
    assert result["status"] == 1
    (each,) = result["unplaced"].values()
    return each


class ReportedFailures(unittest.TestCase):
    def test_kubernetes_116978_a_full_zone_blocks_the_other_zones(self):
        for policy in ("Ignore", "Honor"):
            result = get_unplaced_workload(
                [
                    *make_nodes(1, 1, 1),
                    make_pod("filler", "c1", pod_spec=make_pod_spec(cpu="4")),
                    make_deployment("web", 9, make_spread_spec(make_spread("web", nodeTaintsPolicy=policy))),
                ]
            )
            self.assertEqual((result["ready"], result["pending"]), (2, 7))
            self.assertIn("maxSkew 1", result["cause"])

    def test_kubernetes_123019_a_dead_zone_still_counts(self):
        def simulate_web_outage(policy, mode):
            rules = make_spread_spec(make_spread("web", nodeTaintsPolicy=policy))
            return simulate_outage(
                [*make_nodes(3, 1, 1), *make_live_objects(make_deployment("web", 4, rules), ["a1", "a2", "b1", "c1"])],
                zone="c",
                mode=mode,
            )["web"]

        stuck = simulate_web_outage("Ignore", "unreachable")
        self.assertEqual((stuck["verdict"], stuck["readyAfter"], stuck["pending"]), ("stuck", 3, 1))
        self.assertIn("dead zone c still counts", stuck["cause"])
        self.assertEqual(simulate_web_outage("Honor", "unreachable")["verdict"], "recovers")
        self.assertEqual(simulate_web_outage("Ignore", "deleted")["verdict"], "recovers")

    def test_kubernetes_115320_min_domains_blocks_despite_honor_and_node_deletion(self):
        objects = [
            *make_nodes(),
            make_deployment("web", 6, make_spread_spec(make_spread("web", minDomains=3, nodeTaintsPolicy="Honor"))),
        ]
        for mode in ("unreachable", "deleted"):
            web = simulate_outage(objects, mode=mode)["web"]
            self.assertEqual((web["verdict"], web["pending"]), ("stuck", 2))
            self.assertIn("minDomains is 3", web["cause"])

    def test_kubernetes_109364_zone_and_host_constraints_conflict(self):
        result = get_unplaced_workload(
            [
                *make_nodes(2, 1, 0),
                make_stateful_set("db", 7, make_spread_spec(make_spread("db"), make_spread("db", HOST))),
            ]
        )
        self.assertEqual((result["ready"], result["pending"]), (5, 1))

    def test_aks_docs_149_a_tainted_pool_is_a_fourth_zone(self):
        system = make_node("system", "0", taints=[{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}])
        result = get_unplaced_workload(
            [*make_nodes(), system, make_deployment("web", 6, make_spread_spec(make_spread("web")))]
        )
        self.assertEqual(result["ready"], 3)
        self.assertIn("zone 0", result["cause"])

    def test_gardener_7690_pods_are_not_rebalanced_after_the_first_outage(self):
        soft = make_spread_spec(make_spread("dns", whenUnsatisfiable="ScheduleAnyway"))
        objects = [*make_nodes(2, 2, 0), *make_live_objects(make_deployment("dns", 2, soft), ["a1", "b1"])]
        self.assertEqual(simulate_outage(objects, zone="b")["dns"]["verdict"], "recovers")
        second = simulate_outage(objects, "--after=outage=a", zone="b")["dns"]
        self.assertEqual((second["verdict"], second["readyBefore"], second["readyMin"]), ("down", 2, 0))

    def test_kubernetes_98215_a_rollout_counts_old_pods(self):
        def run_rollout(**fields):
            return run_json(
                [*make_nodes(1, 1, 1), make_deployment("web", 5, make_spread_spec(make_spread("web", HOST, **fields)))],
                "rollout",
                "web",
                "--runs=200",
            )

        skewed = run_rollout()
        self.assertEqual(skewed["status"], 1)
        self.assertLess(skewed["skewedRuns"], 200)
        self.assertIn([3, 2, 0], [each["byZone"] for each in get_endings(skewed, "web")])
        fixed = run_rollout(matchLabelKeys=["pod-template-hash"])
        self.assertEqual((fixed["status"], [each["byZone"] for each in get_endings(fixed, "web")]), (0, [[2, 2, 1]]))

    def test_kubernetes_98215_an_old_pod_can_be_deleted_between_two_bindings(self):
        # If all six new pods were placed before the first deletion, they could only end at 2/2/2.
        strategy = {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 1}}
        web = make_deployment("web", 6, make_spread_spec(make_spread("web"), cpu="1m"), strategy=strategy)
        result = run_json([*make_nodes(1, 1, 1), *make_live_objects(web, ["a1", "b1", "c1"] * 2)], "rollout", "web")
        self.assertEqual(
            (result["status"], [each["byZone"] for each in get_endings(result, "web")]), (1, [[3, 2, 1], [2, 2, 2]])
        )

    def test_kubernetes_115911_scaling_down_ignores_the_spread(self):
        result = run_json(
            [*make_nodes(), make_deployment("web", 10, make_spread_spec(make_spread("web")))],
            "scale",
            "web",
            "--replicas=3",
            "--runs=100",
        )
        self.assertEqual(result["status"], 1)
        self.assertLessEqual({(2, 1, 0), (1, 1, 1)}, {tuple(each["byZone"]) for each in get_endings(result, "web")})

    def test_argo_cd_16627_a_surge_pod_with_no_node_blocks_the_rollout(self):
        blocked = run_json(
            [*make_nodes(1, 1, 1), make_deployment("proxy", 3, make_anti_affinity_spec("proxy"))],
            "rollout",
            "deploy/proxy",
        )
        self.assertEqual((blocked["status"], blocked["blockedRuns"]), (1, blocked["runs"]))
        self.assertIn("maxUnavailable 25% of 3 rounds down to 0", get_endings(blocked, "proxy")[0]["cause"])
        strategy = {"rollingUpdate": {"maxUnavailable": 1}}
        fixed = run_json(
            [*make_nodes(1, 1, 1), make_deployment("proxy", 3, make_anti_affinity_spec("proxy"), strategy=strategy)],
            "rollout",
            "proxy",
        )
        self.assertEqual((fixed["status"], get_endings(fixed, "proxy")[0]["readyMin"]), (0, 2))

    def test_karpenter_1654_disks_keep_a_skew_that_restarted_pods_cannot_meet(self):
        objects = [
            *make_nodes(1, 1, 1),
            make_storage_class(),
            *make_live_objects(
                make_stateful_set("db", 9, make_spread_spec(make_spread("db")), disks=True),
                [z + "1" for z in "aaabbbccc"],
            ),
        ]
        for each in [each for each in objects if each["kind"] == "Pod"]:
            name = "data-" + each["metadata"]["name"]
            each["spec"] = {**each["spec"], "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}
            zone = {"key": ZONE, "operator": "In", "values": [each["spec"]["nodeName"][0]]}
            objects += [
                {
                    "apiVersion": "v1",
                    "kind": "PersistentVolumeClaim",
                    "metadata": {"name": name},
                    "spec": {"volumeName": name},
                },
                {
                    "apiVersion": "v1",
                    "kind": "PersistentVolume",
                    "metadata": {"name": name},
                    "spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}}},
                },
            ]
        (scaled,) = get_endings(run_json(objects, "scale", "db", "--replicas=6"), "db")
        self.assertEqual((scaled["outcome"], scaled["byZone"], scaled["readyAfter"]), ("skewed", [3, 3, 0], 6))
        (restarted,) = get_endings(run_json(objects, "rollout", "db", "--after=scale=db:6"), "db")
        self.assertEqual((restarted["outcome"], restarted["pending"]), ("blocked", 1))

    def test_rke2_3913_stateful_pods_wait_for_the_node(self):
        objects = [
            *make_nodes(1, 1, 1),
            *make_live_objects(make_deployment("web", 3), ["a1", "b1", "c1"]),
            *make_live_objects(make_stateful_set("db", 3), ["a1", "b1", "c1"]),
        ]
        unreachable, deleted = simulate_outage(objects), simulate_outage(objects, mode="deleted")
        self.assertEqual((unreachable["web"]["verdict"], unreachable["web"]["recoveredAt"]), ("recovers", 355))
        self.assertEqual((unreachable["db"]["verdict"], unreachable["db"]["pending"]), ("degraded", 0))
        self.assertEqual((deleted["db"]["verdict"], deleted["db"]["recoveredAt"]), ("recovers", 120))


if __name__ == "__main__":
    unittest.main()
