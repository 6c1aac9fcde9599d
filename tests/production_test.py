"""Drills with the features of production clusters: autoscalers, operators, admission, volumes and partial dumps."""

import unittest

from drill_support import (
    HOST,
    NAMESPACE,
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
    make_workload,
    run_json,
    run_zonal,
    simulate_outage,
)

ONE_NODE_PER_ZONE = ["a1", "b1", "c1"]


def make_full_cluster(labels):
    """Returns three nodes, each filled by one pod."""
    return [
        *make_nodes(1, 1, 1, labels=labels),
        *make_live_objects(make_deployment("web", 3, make_pod_spec(cpu="3")), ONE_NODE_PER_ZONE),
    ]


def make_node_pool(**limits):
    return make_object("karpenter.sh/v1", "NodePool", "main", spec={"limits": limits, "template": {"spec": {}}})


def make_autoscaler_status(max_size):
    manifest = make_object(
        "v1",
        "ConfigMap",
        "cluster-autoscaler-status",
        data={"status": f"nodeGroups:\n- name: eks-main-12ab\n  health:\n    minSize: 1\n    maxSize: {max_size}\n"},
    )
    manifest["metadata"]["namespace"] = "kube-system"
    return manifest


def make_webhook_objects(**fields):
    hook = {
        "name": "inject.example.com",
        "clientConfig": {"service": {"namespace": NAMESPACE, "name": "hook"}},
        "rules": [{"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}],
        **fields,
    }
    return [
        make_object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "hook", webhooks=[hook]),
        make_service("hook", {"app": "hook"}),
    ]


class Autoscalers(unittest.TestCase):
    KARPENTER = {"karpenter.sh/nodepool": "main"}
    EKS = {"eks.amazonaws.com/nodegroup": "main"}

    def test_both_verdicts_are_reported_and_the_scale_up_verdict_sets_the_status(self):
        objects = [*make_full_cluster(self.KARPENTER), make_node_pool()]
        web = simulate_outage(objects)["web"]
        self.assertEqual((web["verdict"], web["withScaleUp"]["verdict"]), ("stuck", "recovers"))
        self.assertEqual(web["withScaleUp"]["recoveredAt"], 355 + 180)
        self.assertEqual(run_json(objects, "drill")["status"], 0)
        self.assertEqual(run_json(objects, "drill", "--scale-up=false")["status"], 1)

    def test_dead_nodes_count_against_a_limit_until_they_are_deleted(self):
        for objects in (
            [*make_full_cluster(self.KARPENTER), make_node_pool(cpu="12")],
            [*make_full_cluster(self.EKS), make_autoscaler_status(3)],
        ):
            capped = simulate_outage(objects)["web"]["withScaleUp"]
            self.assertEqual(capped["verdict"], "stuck")
            self.assertIn("pool main is at its limit", capped["cause"])
            self.assertEqual(simulate_outage(objects, mode="deleted")["web"]["withScaleUp"]["verdict"], "recovers")

    def test_daemon_set_requests_reduce_the_capacity_of_a_new_node(self):
        def get_verdict(cpu):
            agent = make_workload("DaemonSet", "agent", None, make_pod_spec(cpu=cpu, nodeSelector={"pool": "spare"}))
            pools = [{"name": "spare", "labels": {"pool": "spare"}, "nodeSize": {"cpu": 4}, "maxNodes": 5}]
            return simulate_outage([*make_full_cluster({}), agent], config={"nodePools": pools})["web"]["withScaleUp"][
                "verdict"
            ]

        self.assertEqual((get_verdict("1"), get_verdict("1100m")), ("recovers", "stuck"))

    def test_cluster_autoscaler_halts_when_too_many_nodes_are_unready(self):
        objects = [
            *make_nodes(4, 2, 2, labels=self.EKS),
            make_deployment("web", 8, make_pod_spec(cpu="3")),
            make_autoscaler_status(50),
        ]
        self.assertIn("cluster-autoscaler halts", simulate_outage(objects)["web"]["withScaleUp"]["cause"])
        self.assertEqual(simulate_outage(objects, zone="b")["web"]["withScaleUp"]["verdict"], "recovers")

    def test_no_node_helps_a_spread_that_counts_the_dead_zone(self):
        objects = [
            *make_nodes(labels=self.KARPENTER),
            make_node_pool(),
            make_deployment("web", 6, make_spread_spec(make_spread("web"))),
        ]
        scenario = run_json(objects, "drill", "--zone=a", "--mode=unreachable")["scenarios"][0]
        self.assertEqual(scenario["nodesAdded"], 0)
        self.assertEqual(scenario["workloads"]["Deployment/default/web"]["withScaleUp"]["verdict"], "stuck")

    def test_headroom_pods_are_preempted_without_a_finding(self):
        low = make_object("scheduling.k8s.io/v1", "PriorityClass", "spare", value=-5)
        headroom = make_deployment(
            "room", 2, make_pod_spec(cpu="3", image="registry/pause:3.9", priorityClassName="spare")
        )
        result = simulate_outage(
            [
                *make_nodes(1, 1, 1),
                low,
                *make_live_objects(make_deployment("web", 2, make_pod_spec(cpu="1500m")), ["a1", "a1"]),
                *make_live_objects(headroom, ["b1", "c1"]),
            ]
        )
        self.assertEqual((list(result), result["web"]["readyAfter"]), (["web"], 2))

    def test_a_pod_autoscaler_gives_the_size_and_its_maximum_is_tried(self):
        target = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 2, "maxReplicas": 5}
        result = run_json(
            [
                make_deployment("web", None, make_anti_affinity_spec("web", ZONE)),
                make_object("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=target),
            ],
            "drill",
        )
        self.assertEqual(result["scenarios"][0]["workloads"]["Deployment/default/web"]["desired"], 2)
        self.assertEqual(result["belowAutoscalerMaximum"]["Deployment/default/web"]["ready"], 3)


class Admission(unittest.TestCase):
    def test_a_replacement_has_its_siblings_sidecar(self):
        meshed = make_pod_spec(cpu="1")
        meshed["containers"].append({"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "1500m"}}})
        web = simulate_outage(
            [
                *make_nodes(1, 1, 1),
                *make_live_objects(make_deployment("web", 3, make_pod_spec(cpu="1")), ONE_NODE_PER_ZONE, meshed),
            ]
        )["web"]
        self.assertEqual(web["verdict"], "stuck")
        self.assertIn("Insufficient cpu", web["message"])

    def test_manifest_in_the_mesh_gets_the_default_sidecar(self):
        mesh = {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": NAMESPACE, "labels": {"istio.io/rev": "1"}},
        }
        objects = [*make_nodes(1, 1, 1), make_deployment("web", 3, make_pod_spec(cpu="2"))]
        self.assertEqual(simulate_outage(objects)["web"]["verdict"], "recovers")
        self.assertEqual(simulate_outage([*objects, mesh])["web"]["verdict"], "stuck")

    def test_a_webhook_with_no_backend_blocks_every_replacement(self):
        objects = [
            *make_nodes(1, 1, 1),
            *make_live_objects(make_deployment("hook", 1), ["a1"]),
            *make_live_objects(make_deployment("web", 3), ONE_NODE_PER_ZONE),
        ]
        result = simulate_outage([*objects, *make_webhook_objects()])
        self.assertEqual((result["hook"]["recoveredAt"], result["web"]["verdict"]), (None, "stuck"))
        self.assertIn("webhook inject.example.com", result["web"]["cause"])
        self.assertEqual(
            simulate_outage([*objects, *make_webhook_objects(failurePolicy="Ignore")])["web"]["verdict"], "recovers"
        )

    def test_rejected_pods_are_retried_after_the_webhook_recovers(self):
        others = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["hook"]}]}
        result = simulate_outage(
            [
                *make_nodes(1, 1, 1),
                *make_live_objects(make_deployment("hook", 1), ["a1"]),
                *make_live_objects(make_deployment("web", 3), ONE_NODE_PER_ZONE),
                *make_webhook_objects(objectSelector=others),
            ],
            config={"workloads": [{"match": "hook", "startUp": "30s"}]},
        )
        self.assertEqual((result["hook"]["recoveredAt"], result["web"]["recoveredAt"]), (385, 396))

    def test_quota_releases_requests_of_dead_pods_but_not_their_object_count(self):
        def simulate_with_quota(hard):
            quota = make_object("v1", "ResourceQuota", "team", spec={"hard": hard})
            return simulate_outage(
                [*make_nodes(1, 1, 1), quota, *make_live_objects(make_deployment("web", 3), ONE_NODE_PER_ZONE)]
            )["web"]

        self.assertEqual(simulate_with_quota({"requests.cpu": "400m"})["recoveredAt"], 355)
        self.assertGreater(simulate_with_quota({"requests.cpu": "300m"})["recoveredAt"], 355 + 360)
        self.assertIn("ResourceQuota team", simulate_with_quota({"count/pods": "3"})["cause"])

    def test_limit_range_rejects_an_oversized_container(self):
        limits = make_object("v1", "LimitRange", "small", spec={"limits": [{"type": "Container", "max": {"cpu": "1"}}]})
        result = run_json([limits, make_deployment("web", 2, make_pod_spec(cpu="2"))], "drill")
        self.assertIn("LimitRange small", result["unplaced"]["Deployment/default/web"]["cause"])

    def test_anti_affinity_admission_plugin_rejects_zone_keys_when_enabled(self):
        config = {"admissionPlugins": ["LimitPodHardAntiAffinityTopology"]}
        objects = [
            make_deployment("zonal", 2, make_anti_affinity_spec("zonal", ZONE)),
            make_deployment("hosts", 2, make_anti_affinity_spec("hosts", HOST)),
        ]
        self.assertEqual(list(run_json(objects, "drill", config=config)["unplaced"]), ["Deployment/default/zonal"])


class Operators(unittest.TestCase):
    @staticmethod
    def make_pods_owned_by(kind, labels=None):
        return [
            *make_nodes(1, 1, 1),
            *(
                make_pod(f"db-{node_name}", node_name, ("example.com/v1", kind, "db"), labels)
                for node_name in ONE_NODE_PER_ZONE
            ),
        ]

    def test_an_unknown_owner_is_unknown_until_it_has_a_rule(self):
        objects = self.make_pods_owned_by("Herd")
        self.assertEqual(
            (simulate_outage(objects)["db"]["verdict"], run_json(objects, "drill")["status"]), ("unknown", 3)
        )
        for replaces, verdict in (("atEviction", "recovers"), ("byName", "degraded"), ("never", "stuck")):
            config = {"owners": [{"kind": "Herd", "replaces": replaces}]}
            self.assertEqual(simulate_outage(objects, config=config)["db"]["verdict"], verdict)

    def test_strimzi_and_cloudnative_pg_recreate_pods_by_name(self):
        for objects in (
            self.make_pods_owned_by("StrimziPodSet"),
            self.make_pods_owned_by("Cluster", {"cnpg.io/cluster": "db"}),
        ):
            self.assertEqual(simulate_outage(objects)["db"]["verdict"], "degraded")
            self.assertEqual(simulate_outage(objects, mode="deleted")["db"]["verdict"], "recovers")

    def test_an_argo_rollout_works_through_its_replica_sets(self):
        owner, labels = ("apps/v1", "ReplicaSet", "web-h1"), {"rollouts-pod-template-hash": "h1"}
        result = run_json(
            [
                *make_nodes(1, 1, 1),
                *(make_pod(f"web-{node_name}", node_name, owner, labels) for node_name in ONE_NODE_PER_ZONE),
            ],
            "drill",
        )
        self.assertEqual(result["scenarios"][0]["workloads"]["Rollout/default/web"]["verdict"], "recovers")

    def test_a_stateful_set_for_each_zone_is_one_service(self):
        def make_ingesters(labels):
            return [
                make_stateful_set(f"ingester-{zone}", 3, make_pod_spec(nodeSelector={ZONE: zone}), labels=labels)
                for zone in "abc"
            ]

        shared = make_budget("all", maxUnavailable=3)
        shared["spec"]["selector"] = {"matchLabels": {"part": "ingester"}}
        self.assertEqual(simulate_outage(make_ingesters({}))["ingester-a"]["verdict"], "down")
        for objects in (make_ingesters({"rollout-group": "ingester"}), [*make_ingesters({"part": "ingester"}), shared]):
            self.assertEqual(simulate_outage(objects)["ingester-a"]["verdict"], "degraded")

    def test_a_resource_whose_pods_are_missing_is_unknown(self):
        result = run_json([make_object("example.com/v1", "Herd", "db", spec={"replicas": 3})], "drill")
        self.assertEqual((result["status"], result["unknownResources"]), (3, ["Herd/default/db"]))

    def test_pods_in_another_namespace_do_not_belong_to_a_custom_resource(self):
        resource = make_object("example.com/v1", "Herd", "db", spec={"replicas": 3})
        pod = make_pod("db-0", "a1", owner=("example.com/v1", "Herd", "db"))
        pod["metadata"]["namespace"] = "other"
        self.assertEqual(run_json([*make_nodes(), resource, pod], "drill")["unknownResources"], ["Herd/default/db"])

    def test_a_step_finds_its_workload_within_the_namespace(self):
        other = make_deployment("web", 3)
        other["metadata"]["namespace"] = "other"
        objects = [*make_nodes(), make_deployment("web", 3), other]
        result = run_json(objects, "drill", "-n", "other", "--after", "rollout=web")
        self.assertEqual(result["after"], ["a rollout of Deployment/other/web"])


class UnknownVerdicts(unittest.TestCase):
    def test_other_schedulers_gates_and_resource_claims(self):
        for fields, verdict in (
            ({"schedulerName": "gke.io/optimize-utilization-scheduler"}, "recovers"),
            ({"schedulerName": "volcano"}, "unknown"),
            ({"schedulingGates": [{"name": "quota"}]}, "unknown"),
            ({"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}, "unknown"),
        ):
            objects = [
                *make_nodes(1, 1, 1),
                *make_live_objects(make_deployment("web", 3, make_pod_spec(**fields)), ONE_NODE_PER_ZONE),
            ]
            self.assertEqual(simulate_outage(objects)["web"]["verdict"], verdict, fields)

    def test_dump_without_claims_is_unknown(self):
        mounted = make_pod_spec(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}}])
        objects = [
            *make_nodes(1, 1, 1),
            make_storage_class(),
            *make_live_objects(make_stateful_set("db", 3, disks=True), ONE_NODE_PER_ZONE, mounted),
        ]
        self.assertEqual(simulate_outage(objects, mode="deleted")["db"]["verdict"], "unknown")

    def test_a_forbidden_kind_is_missing_rather_than_empty(self):
        provenance = make_object("v1", "ConfigMap", "zonal-snapshot", data={"forbidden": "ResourceQuota"})
        web = simulate_outage(
            [*make_nodes(1, 1, 1), provenance, *make_live_objects(make_deployment("web", 3), ONE_NODE_PER_ZONE)]
        )["web"]
        self.assertEqual(web["verdict"], "unknown")
        self.assertIn("ResourceQuota", web["cause"])

    def test_nodes_outside_the_zones_are_named_and_never_fail(self):
        zoneless_nodes = [
            make_node("aks", "0", labels={"kubernetes.azure.com/agentpool": "system"}),
            make_node("bare", None),
        ]
        result = run_json([*make_nodes(), *zoneless_nodes, make_deployment("web", 3)], "drill", "--mode=shift")
        self.assertEqual([each["name"] for each in result["scenarios"]], ["zone a", "zone b", "zone c"])
        self.assertIn("aks and bare", " ".join(result["notModelled"]))
        self.assertEqual(run_zonal([make_node("bare", None), make_deployment("web", 3)], "drill").returncode, 2)


class Volumes(unittest.TestCase):
    def test_a_zonal_disk_pins_its_pod_and_a_shared_file_system_does_not(self):
        for provisioner, verdict in (("ebs.csi.aws.com", "degraded"), ("efs.csi.aws.com", "recovers")):
            objects = [
                *make_nodes(),
                make_storage_class(provisioner),
                make_stateful_set("db", 3, make_spread_spec(make_spread("db")), disks=True),
            ]
            self.assertEqual(simulate_outage(objects, mode="deleted")["db"]["verdict"], verdict)

    def test_disk_on_a_dead_node_needs_a_forced_detach(self):
        claim = make_object("v1", "PersistentVolumeClaim", "data", spec={"accessModes": ["ReadWriteOnce"]})
        mounted = make_pod_spec(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
        objects = [
            *make_nodes(2, 0, 0),
            make_node("other", "b", cpu=0),
            make_storage_class(),
            claim,
            make_deployment("web", 1, mounted),
        ]
        unreachable, deleted = (
            each["workloads"]["Deployment/default/web"] for each in run_json(objects, "drill", "--node=a1")["scenarios"]
        )
        self.assertIn("Multi-Attach", unreachable["cause"])
        self.assertEqual((unreachable["recoveredAt"], deleted["recoveredAt"]), (None, 120 + 360))


if __name__ == "__main__":
    unittest.main()
