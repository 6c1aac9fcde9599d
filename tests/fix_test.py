"""zonal fix on known cases: proposed edits, prohibited edits and output formats."""

import copy
import json
import os
import pathlib
import tempfile
import unittest

from drill_support import (
    HOST,
    ZONE,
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
    run_json,
    run_zonal,
)
from fix_support import find_failing_workloads, get_fixed_objects, make_autoscaler, parse_documents

WEB = "Deployment/default/web"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def get_pod_spec(workload):
    return workload["spec"]["template"]["spec"]


class Workloads(unittest.TestCase):
    def fix_and_verify(self, objects, *arguments, **options):
        """Asserts that the changed objects pass the drill on a new seed, and returns them by kind."""
        changed = get_fixed_objects(objects, *arguments, **options)
        self.assertEqual(find_failing_workloads(objects + changed, "--seed=99", **options), set())
        return {each["kind"]: each for each in changed}

    def get_unfixed_reason(self, objects, key=WEB):
        result = run_json(objects, "fix")
        self.assertEqual((result["status"], result["workloads"][key]["fixed"]), (1, False))
        return result["workloads"][key]["reason"]

    def test_passing_workload_is_not_edited(self):
        objects = [
            *make_nodes(),
            make_deployment("web", 3, make_spread_spec(make_spread("web", nodeTaintsPolicy="Honor"))),
        ]
        result = run_json(objects, "fix")
        self.assertEqual((result["status"], result["workloads"]), (0, {}))
        self.assertEqual(get_fixed_objects(objects), [])

    def test_single_replica_gets_a_second_replica_and_a_zone_spread(self):
        objects = [*make_nodes(), make_deployment("web", 1)]
        web = self.fix_and_verify(objects)["Deployment"]
        self.assertEqual(web["spec"]["replicas"], 2)
        self.assertEqual([each["topologyKey"] for each in get_pod_spec(web)["topologySpreadConstraints"]], [ZONE])
        cost = run_json(objects, "fix")["workloads"][WEB]["cost"]
        self.assertEqual((cost["pods"], cost["millicores"], cost["restart"]), (1, 100, True))

    def test_honor_alone_fixes_a_hard_spread_that_counts_a_dead_zone(self):
        web = self.fix_and_verify([*make_nodes(), make_deployment("web", 6, make_spread_spec(make_spread("web")))])[
            "Deployment"
        ]
        self.assertEqual(web, make_deployment("web", 6, make_spread_spec(make_spread("web", nodeTaintsPolicy="Honor"))))

    def test_honor_alone_is_not_offered_under_min_domains(self):
        web = self.fix_and_verify(
            [*make_nodes(), make_deployment("web", 6, make_spread_spec(make_spread("web", minDomains=3)))]
        )["Deployment"]
        self.assertEqual(get_pod_spec(web)["topologySpreadConstraints"][0]["minDomains"], 2)

    def test_honor_is_not_offered_for_a_full_zone(self):
        objects = [
            make_node("a1", "a", 16),
            make_node("b1", "b", 16),
            make_node("c1", "c", 1),
            make_deployment("web", 9, make_spread_spec(make_spread("web"), cpu="1")),
        ]
        web = self.fix_and_verify(objects)["Deployment"]
        self.assertEqual(get_pod_spec(web)["topologySpreadConstraints"][0]["whenUnsatisfiable"], "ScheduleAnyway")
        self.assertIn("Honor", run_json(objects, "fix")["workloads"][WEB]["rejected"][0]["summary"])

    def test_fix_that_would_deadlock_the_next_rollout_sets_max_unavailable(self):
        objects = [
            *make_nodes(1, 1, 1),
            make_deployment("web", 1, make_anti_affinity_spec("web")),
            make_budget("web", minAvailable=1),
        ]
        self.assertNotIn("strategy", self.fix_and_verify(objects)["Deployment"]["spec"])
        stored = [
            *make_nodes(1, 1, 1),
            *make_live_objects(make_deployment("web", 3, make_anti_affinity_spec("web", ZONE)), ["a1", "b1", "c1"]),
        ]
        self.assertEqual(
            self.fix_and_verify(stored)["Deployment"]["spec"]["strategy"], {"rollingUpdate": {"maxUnavailable": 1}}
        )

    def test_a_manifest_can_be_rolled_out_over_its_original(self):
        web = self.fix_and_verify([*make_nodes(), make_deployment("web", 3, make_anti_affinity_spec("web", ZONE))])[
            "Deployment"
        ]
        self.assertEqual(web["spec"]["strategy"], {"rollingUpdate": {"maxUnavailable": 1}})

    def test_tolerating_everything_is_narrowed_to_the_taints_that_exist(self):
        cluster = make_nodes(taints=[{"key": "team", "value": "x", "effect": "NoSchedule"}])
        rules = make_spread_spec(make_spread("web", nodeTaintsPolicy="Honor"), tolerations=[{"operator": "Exists"}])
        web = self.fix_and_verify([*cluster, make_deployment("web", 3, rules)])["Deployment"]
        self.assertEqual(
            [each["key"] for each in get_pod_spec(web)["tolerations"]], ["team", "node.kubernetes.io/unreachable"]
        )

    def test_an_autoscaler_is_raised_or_it_would_undo_the_fix(self):
        web = make_deployment("web", 1)
        del web["spec"]["replicas"]
        changed = self.fix_and_verify([*make_nodes(), web, make_autoscaler("web", 1, 1)])
        self.assertNotIn("replicas", changed["Deployment"]["spec"])
        self.assertEqual(changed["HorizontalPodAutoscaler"], make_autoscaler("web", 2, 2))

    def test_a_budget_is_met_with_a_replica_rather_than_lowered(self):
        changed = self.fix_and_verify(
            [
                *make_nodes(),
                make_deployment("web", 6, make_spread_spec(make_spread("web"))),
                make_budget("web", minAvailable=6),
            ]
        )
        self.assertEqual((list(changed), changed["Deployment"]["spec"]["replicas"]), (["Deployment"], 7))

    def test_unsatisfiable_budget_is_relaxed_and_the_cost_is_reported(self):
        objects = [*make_nodes(), make_deployment("web", 1), make_budget("web", maxUnavailable=0)]
        self.assertEqual(self.fix_and_verify(objects)["PodDisruptionBudget"], make_budget("web", maxUnavailable=1))
        self.assertIn("drain", run_json(objects, "fix")["workloads"][WEB]["cost"]["givesUp"][0])

    def test_one_workload_behind_a_shared_service_is_enough(self):
        objects = [
            *make_nodes(),
            make_service("web", {"tier": "web"}),
            *(
                each
                for name in ("v1", "v2")
                for each in make_live_objects(make_deployment(name, 1, labels={"tier": "web"}), ["a1"])
            ),
        ]
        self.assertEqual(len(get_fixed_objects(objects)), 1)
        self.fix_and_verify(objects)

    def test_no_fix_uses_capacity_that_another_workload_needs(self):
        other = make_deployment(
            "other", 2, make_spread_spec(make_spread("other", nodeTaintsPolicy="Honor"), cpu="1500m")
        )
        objects = [
            make_node("a1", "a", 2),
            make_node("b1", "b", 2),
            make_node("c1", "c", 2),
            *make_live_objects(other, ["a1", "b1"]),
            *make_live_objects(make_deployment("web", 1, make_pod_spec(cpu="500m")), ["a1"]),
        ]
        before = find_failing_workloads(objects)
        self.assertLessEqual(find_failing_workloads(objects + get_fixed_objects(objects), "--seed=99"), before)
        self.assertNotIn("Deployment/default/other", before)

    def test_affected_workload_is_edited_only_with_include_affected(self):
        """With six pods, one on each node, the three behind the Service cannot share a zone. With seven they can."""
        versions = [make_deployment(f"v{i}", 1, labels={"tier": "api"}) for i in range(3)]
        objects = [
            *make_nodes(),
            *versions,
            make_service("api", {"tier": "api"}),
            *(make_deployment(name, 1) for name in ("web", "x", "y")),
        ]
        self.assertIn("--include-affected", self.get_unfixed_reason(objects))
        self.assertEqual(get_fixed_objects(objects), [])
        names = {each["metadata"]["name"] for each in get_fixed_objects(objects, "--include-affected")}
        self.assertEqual(names, {"web", "x", "y", "v0"})
        self.fix_and_verify(objects, "--include-affected")

    def test_reports_the_reason_when_no_edit_helps(self):
        self.assertIn(
            "all in zone a",
            self.get_unfixed_reason(
                [*make_nodes(), make_deployment("web", 2, make_pod_spec(nodeSelector={ZONE: "a"}))]
            ),
        )
        self.assertIn(
            "--capacity",
            self.get_unfixed_reason([*make_nodes(1, 1, 1), make_deployment("web", 3, make_pod_spec(cpu="3"))]),
        )
        pinned = make_deployment("web", 2, {**make_anti_affinity_spec("web"), "nodeSelector": {HOST: "a1"}})
        self.assertIn("all in zone a", self.get_unfixed_reason([*make_nodes(), pinned]))
        self.assertIn("bare pod", self.get_unfixed_reason([*make_nodes(), make_pod("web", "a1")], "Pod/default/web"))
        claim = make_object(
            "v1",
            "PersistentVolumeClaim",
            "data",
            spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        )
        mounts = make_pod_spec(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
        for cluster, replicas in ((make_nodes() + [make_storage_class()], 1), ([], 1), ([], 2)):
            self.assertIn(
                "all its pods mount claim data",
                self.get_unfixed_reason([*cluster, claim, make_deployment("web", replicas, mounts)]),
            )

    def test_a_new_disk_is_counted_and_comes_with_a_warning(self):
        result = run_json(
            [*make_nodes(), make_storage_class(), make_stateful_set("db", 2, disks=True)],
            "fix",
            config={"workloads": [{"match": "db", "minReady": 2}]},
        )
        fix = result["workloads"]["StatefulSet/default/db"]
        self.assertEqual(fix["cost"]["disks"], 1)
        self.assertIn("starts empty", fix["notes"][0])

    def test_a_spread_for_pods_with_disks_says_that_existing_disks_stay(self):
        objects = [*make_nodes(), make_storage_class(), make_stateful_set("db", 2, disks=True)]
        config = {"workloads": [{"match": "db", "minReady": 2}]}
        for output in ("table", "json", "yaml"):
            process = run_zonal(objects, "fix", "-o", output, config=config)
            self.assertIn(
                "existing disks stay in their zones", " ".join((process.stdout + process.stderr).split()), output
            )

    def test_singleton_datastore_gets_no_replica(self):
        images = {
            "postgres:16": "PostgreSQL",
            "registry.test:5000/rhel9/postgresql-15@sha256:0": "PostgreSQL",
            "bitnami/mysql": "MySQL",
            "redis/redis-stack-server:7": "Redis",
            "quay.test/coreos/etcd:v3.5": "etcd",
            "mcr.test/mssql/server:2022": "SQL Server",
            "mongo": "MongoDB",
            "confluentinc/cp-kafka": "Kafka",
        }
        for image, product in images.items():
            objects = [*make_nodes(), make_deployment("web", 1, make_pod_spec(image=image))]
            self.assertIn(f"a lone {product},", self.get_unfixed_reason(objects), image)
            self.assertEqual(get_fixed_objects(objects), [], image)

    def test_a_stateless_companion_of_a_datastore_gets_a_replica(self):
        for image in ("oliver006/redis_exporter", "hashicorp/vault-k8s:1", "postgres/pgbouncer", "redis.test/shop/web"):
            changed = get_fixed_objects([*make_nodes(), make_deployment("web", 1, make_pod_spec(image=image))])
            self.assertEqual([each["spec"]["replicas"] for each in changed], [2], image)

    def test_other_singletons_get_no_replica(self):
        self.assertIn(
            "Recreate",
            self.get_unfixed_reason([*make_nodes(), make_deployment("web", 1, strategy={"type": "Recreate"})]),
        )
        objects = [*make_nodes(), make_storage_class(), make_stateful_set("db", 1, disks=True)]
        self.assertIn("its own disk", self.get_unfixed_reason(objects, "StatefulSet/default/db"))

    def test_required_zone_affinity_to_its_own_pods_becomes_preferred(self):
        term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}}
        rules = make_pod_spec(affinity={"podAffinity": {REQUIRED: [term]}})
        web = self.fix_and_verify([*make_nodes(), make_deployment("web", 2, rules)])["Deployment"]
        self.assertEqual(
            get_pod_spec(web)["affinity"], {"podAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term}]}}
        )

    def test_anti_affinity_to_other_workloads_stays_required(self):
        rules = make_anti_affinity_spec("web")
        isolation = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "untrusted"}}}
        rules["affinity"]["podAntiAffinity"][REQUIRED].append(isolation)
        web = self.fix_and_verify([*make_nodes(1, 1, 1), make_deployment("web", 3, rules)])["Deployment"]
        self.assertEqual(get_pod_spec(web)["affinity"]["podAntiAffinity"][REQUIRED], [isolation])

    def test_anti_affinity_that_defines_the_workload_stays_required(self):
        role = {"node-role.kubernetes.io/control-plane": ""}
        for fields, expected in (
            ({"nodeSelector": role}, "each control-plane node"),
            ({"image": "etcd"}, "replicated system"),
            ({"hostNetwork": True}, "the node's ports"),
        ):
            objects = [
                *make_nodes(1, 1, 1, labels=role),
                make_deployment("web", 3, make_anti_affinity_spec("web", **fields)),
            ]
            self.assertIn(expected, self.get_unfixed_reason(objects))

    def test_an_object_that_a_platform_manages_is_not_edited(self):
        web = make_deployment("web", 1)
        web["metadata"]["labels"] = {"addonmanager.kubernetes.io/mode": "Reconcile"}
        self.assertIn("add-on manager manages it", self.get_unfixed_reason([*make_nodes(), web]))
        web["metadata"].update(labels={}, namespace="openshift-etcd")
        self.assertIn(
            "OpenShift manages it", self.get_unfixed_reason([*make_nodes(), web], "Deployment/openshift-etcd/web")
        )
        web["metadata"]["namespace"] = "openshifter"
        self.assertEqual(len(get_fixed_objects([*make_nodes(), web])), 1)

    def test_the_config_forbids_edits(self):
        objects = [
            *make_nodes(),
            make_deployment("web", 1),
            make_deployment("api", 6, make_spread_spec(make_spread("api"))),
        ]
        for forbidden, expected in ((["replicas"], ["api"]), (["all"], []), (["spread"], []), ([], ["api", "web"])):
            config = {"workloads": [{"match": "*", "forbidEdits": forbidden}]}
            self.assertEqual(
                sorted(each["metadata"]["name"] for each in get_fixed_objects(objects, config=config)), expected
            )
        process = run_zonal(objects, "fix", config={"workloads": [{"match": "*", "forbidEdits": ["replica"]}]})
        self.assertEqual(process.returncode, 2)
        self.assertIn("workloads[0].forbidEdits[0]", process.stderr)

    def test_names_and_namespaces_filter_the_workloads(self):
        objects = [*make_nodes(), make_deployment("web", 1), make_deployment("api", 1)]
        self.assertEqual(list(run_json(objects, "fix", "deploy/web")["workloads"]), [WEB])
        self.assertEqual(run_json(objects, "fix", "-n", "other")["workloads"], {})

    def test_a_custom_resource_without_pods_is_counted_once(self):
        resource = make_object("example.com/v1", "Herd", "db", spec={"replicas": 3})
        result = run_json([*make_nodes(), resource], "fix")
        self.assertEqual((result["status"], result["unknown"]), (3, 1))

    def test_output_is_independent_of_thread_count(self):
        objects = [
            *make_nodes(),
            make_deployment("web", 1),
            make_deployment("api", 6, make_spread_spec(make_spread("api"))),
        ]
        self.assertEqual(
            run_zonal(objects, "fix", "--threads=1").stdout, run_zonal(objects, "fix", "--threads=3").stdout
        )


class Output(unittest.TestCase):
    def setUp(self):
        self.web = make_deployment("web", 6, make_spread_spec(make_spread("web")), revisionHistoryLimit=3)
        self.web["metadata"]["annotations"] = {"meta.helm.sh/release-name": "shop", "note": "yes"}
        get_pod_spec(self.web)["containers"][0]["env"] = [{"name": "PORT", "value": "0080"}]
        self.objects = [*make_nodes(), self.web]
        self.directory = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_whole_objects_keep_what_zonal_does_not_model(self):
        expected = copy.deepcopy(self.web)
        get_pod_spec(expected)["topologySpreadConstraints"][0]["nodeTaintsPolicy"] = "Honor"
        self.assertEqual(get_fixed_objects(self.objects), [expected])

    def test_the_table_has_the_diff_and_the_owner(self):
        table = run_zonal(self.objects, "fix").stdout
        self.assertRegex(table, r"\+ +nodeTaintsPolicy: Honor")
        self.assertIn("Helm release default/shop", table)

    def test_an_operator_is_named(self):
        self.web["metadata"]["ownerReferences"] = [
            {"apiVersion": "example.com/v1", "kind": "Shop", "name": "main", "controller": True}
        ]
        self.assertEqual(run_json(self.objects, "fix")["workloads"][WEB]["owner"], "Shop default/main")

    def test_a_trimmed_snapshot_gives_patches_but_no_whole_objects(self):
        objects = [*self.objects, make_object("v1", "ConfigMap", "zonal-snapshot", data={"trimmed": "true"})]
        process = run_zonal(objects, "fix", "-o", "yaml")
        self.assertEqual((process.returncode, process.stdout), (2, ""))
        self.assertIn("trimmed", process.stderr)
        run_zonal(objects, "fix", f"--out={self.directory}")
        self.assertEqual(sorted(os.listdir(self.directory)), ["deployment.default.web.yaml", "kustomization.yaml"])
        self.assertEqual(parse_documents((self.directory / "kustomization.yaml").read_text())[0]["kind"], "Component")

    def test_no_file_is_overwritten_without_force(self):
        (self.directory / "kustomization.yaml").write_text("mine")
        self.assertEqual(run_zonal(self.objects, "fix", f"--out={self.directory}").returncode, 2)
        self.assertEqual([each.read_text() for each in self.directory.iterdir()], ["mine"])
        self.assertEqual(run_zonal(self.objects, "fix", f"--out={self.directory}", "--force").returncode, 1)
        self.assertIn("deployment.default.web.yaml", (self.directory / "kustomization.yaml").read_text())

    def test_only_manifests_from_files_are_copied_to_the_output_directory(self):
        live_objects = [
            *make_nodes(),
            *make_live_objects(copy.deepcopy(self.web), ["a1", "a2", "b1", "b2", "c1", "c2"]),
        ]
        for index, (objects, is_file, is_copied) in enumerate(
            ((self.objects, True, True), (self.objects, False, False), (live_objects, True, False))
        ):
            output_directory = self.directory / str(index)
            run_zonal(objects, "fix", f"--out={output_directory}", is_file=is_file)
            written = "".join(path.read_text() for path in output_directory.rglob("*.yaml"))
            self.assertIn("nodeTaintsPolicy", written)
            self.assertEqual(("0080" in written, "kind: Component" in written), (is_copied, not is_copied), index)

    def test_a_failed_write_restores_the_output_directory(self):
        names = ["deployment.default.web.yaml", "input", "kustomization.yaml"]
        for blocked in names:
            output_directory = self.directory / f"blocked-{blocked}"
            (output_directory / "input").mkdir(parents=True)
            for name in (names[0], "input/objects.yaml", names[2]):
                path = output_directory / name
                path.mkdir() if name.startswith(blocked) else path.write_text("mine")
            self.assertEqual(
                run_zonal(self.objects, "fix", f"--out={output_directory}", "--force", is_file=True).returncode, 2
            )
            self.assertEqual(sorted(os.listdir(output_directory)), names)
            self.assertEqual([path.read_text() for path in output_directory.rglob("*") if path.is_file()], ["mine"] * 2)

    def test_names_are_escaped_in_output_and_paths(self):
        self.web["metadata"]["name"] = "../../x\x1b[2J"
        process = run_zonal(self.objects, "fix", f"--out={self.directory}/out")
        self.assertNotIn("\x1b", process.stdout + process.stderr)
        self.assertLessEqual(set(os.listdir(self.directory)), {"out"})

    def test_conflicting_or_invalid_flags_are_rejected(self):
        for flags in (
            ["--capacity", "--rebalance"],
            ["--capacity", "--out=x"],
            ["--rebalance", "-oyaml"],
            ["--max-load=0.5"],
            ["--fail-on=recovers"],
            ["deploy/missing"],
        ):
            with self.subTest(flags):
                self.assertEqual(run_zonal(self.objects, "fix", *flags).returncode, 2)


class Traffic(unittest.TestCase):
    def test_balanced_service_gets_prefer_close_on_request(self):
        web = make_deployment("web", 3, make_spread_spec(make_spread("web", nodeTaintsPolicy="Honor")))
        objects = [*make_nodes(), web, make_service("web", {"app": "web"})]
        self.assertEqual(run_json(objects, "fix")["services"], {})
        fix = run_json(objects, "fix", "--max-load=1.2")["services"]["default/web"]
        self.assertEqual((fix["before"]["crossZone"], fix["after"]["crossZone"]), (0.6667, 0))
        self.assertEqual(
            get_fixed_objects(objects, "--traffic"),
            [make_service("web", {"app": "web"}, trafficDistribution="PreferClose")],
        )


class Capacity(unittest.TestCase):
    def test_drill_passes_with_the_proposed_nodes(self):
        objects = [*make_nodes(), make_deployment("web", 6, make_pod_spec(cpu="3"))]
        plan = run_json(objects, "fix", "--capacity")
        self.assertEqual((plan["status"], plan["nodes"], plan["fewest"]), (1, 3, True))
        self.assertEqual([(each["zone"], each["nodes"]) for each in plan["add"]], [("a", 1), ("b", 1), ("c", 1)])
        self.assertEqual(find_failing_workloads(objects + get_fixed_objects(objects, "--capacity"), "--seed=99"), set())

    def test_nodes_come_from_the_pool_that_lacks_them(self):
        pool = "eks.amazonaws.com/nodegroup"
        objects = [
            *make_nodes(labels={pool: "general"}),
            *(make_node(f"g{zone}", zone, labels={pool: "gpu"}) for zone in "ab"),
            make_deployment("train", 2, make_pod_spec(cpu="4", nodeSelector={pool: "gpu"})),
        ]
        plan = run_json(objects, "fix", "--capacity")
        self.assertEqual([(each["pool"], each["zone"], each["nodes"]) for each in plan["add"]], [("gpu", "c", 1)])
        self.assertEqual(plan["lowerBound"], 1)

    def test_no_node_is_offered_for_a_rule(self):
        plan = run_json(
            [*make_nodes(), make_deployment("web", 6, make_spread_spec(make_spread("web")))], "fix", "--capacity"
        )
        self.assertEqual((plan["nodes"], list(plan["notHelped"])), (0, [WEB]))


class Rebalance(unittest.TestCase):
    def plan_rebalance(self, node_names, *extra_objects, rules=None, cluster=None):
        web = make_live_objects(
            make_deployment("web", len(node_names), rules or make_spread_spec(make_spread("web"))), node_names
        )
        return run_json([*(cluster or make_nodes()), *web, *extra_objects], "fix", "--rebalance")

    def test_pods_move_to_a_recovered_zone(self):
        plan = self.plan_rebalance(["b1", "b1", "b2", "c1", "c2", "c2"])
        self.assertEqual(
            sorted((each["fromZone"], each["toZone"]) for each in plan["evictions"]), [("b", "a"), ("c", "a")]
        )
        self.assertEqual(plan["runsAsPlanned"], plan["runs"])

    def test_balanced_workload_has_no_evictions(self):
        self.assertEqual(self.plan_rebalance(["a1", "a1", "b1", "c1"])["status"], 0)

    def test_a_budget_is_honoured(self):
        plan = self.plan_rebalance(["b1", "b2", "c1"], make_budget("web", minAvailable=3))
        self.assertEqual(plan["evictions"], [])
        self.assertIn("PodDisruptionBudget", plan["workloads"][WEB]["reason"])

    def test_no_pod_is_evicted_whose_replacement_is_unschedulable(self):
        plan = self.plan_rebalance(
            ["b1", "b2", "c1", "c2"],
            rules=make_spread_spec(make_spread("web"), cpu="2"),
            cluster=[make_node("a1", "a", 1), *make_nodes(0, 2, 2)],
        )
        self.assertEqual(plan["evictions"], [])
        self.assertIn("would not come back", plan["workloads"][WEB]["reason"])

    def test_evictions_converge_with_conflicting_constraints(self):
        """With zones of 5, 2 and 2 nodes, no placement of 9 pods is balanced by both zone and host."""
        cluster = make_nodes(5, 2, 2)
        for when_unsatisfiable in ("DoNotSchedule", "ScheduleAnyway"):
            rules = make_spread_spec(
                make_spread("web", whenUnsatisfiable=when_unsatisfiable),
                make_spread("web", HOST, whenUnsatisfiable=when_unsatisfiable),
            )
            node_names = [each["metadata"]["name"] for each in cluster]
            for _ in range(4):
                evictions = self.plan_rebalance(node_names, rules=rules, cluster=cluster)["evictions"]
                for each in evictions:
                    node_names[node_names.index(each["fromNode"])] = each["toNode"]
            self.assertEqual(evictions, [], json.dumps(node_names))


if __name__ == "__main__":
    unittest.main()
