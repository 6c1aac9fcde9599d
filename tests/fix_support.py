"""Runs zonal fix, and generates small random clusters as its input."""

import os
import random

import yaml

from drill_support import (
    HOST,
    ZONE,
    make_anti_affinity_spec,
    make_budget,
    make_deployment,
    make_live_objects,
    make_node,
    make_object,
    make_pod_spec,
    make_service,
    make_spread,
    make_stateful_set,
    make_storage_class,
    run_json,
    run_zonal,
)

FAILING_VERDICTS = ("down", "stuck")


def get_environment_int(variable, default):
    return int(os.environ.get(variable, default))


def get_seeds(variable, default):
    first_seed = get_environment_int("ZONAL_FIX_SEED", 0)
    return range(first_seed, first_seed + get_environment_int(variable, default))


def parse_documents(text):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [each for each in yaml.load_all(text, loader) if each["kind"] != "List"]


def get_fixed_objects(objects, *arguments, **options):
    process = run_zonal(objects, "fix", "-o", "yaml", *arguments, **options)
    assert process.returncode != 2, process.stderr
    return parse_documents(process.stdout)


def get_failing_workloads(drill):
    """Returns the keys of the workloads that are unplaced or have a failing verdict in the report `drill`."""
    keys = set(drill["unplaced"])
    for scenario in drill["scenarios"]:
        keys |= {key for key, each in scenario["workloads"].items() if each["verdict"] in FAILING_VERDICTS}
    return keys


def find_failing_workloads(objects, *arguments, **options):
    return get_failing_workloads(run_json(objects, "drill", *arguments, **options))


def make_autoscaler(name, min_replicas, max_replicas):
    return make_object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        name,
        spec={
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "minReplicas": min_replicas,
            "maxReplicas": max_replicas,
        },
    )


def make_random_pod_spec(rng, name):
    pod = make_pod_spec(cpu=rng.choice(["100m", "250m", "500m"]))
    if rng.random() < 0.25:
        pod["affinity"] = make_anti_affinity_spec(name, rng.choice([HOST, HOST, ZONE]))["affinity"]
    constraints = []
    if rng.random() < 0.5:
        extras = rng.choice(
            [
                {},
                {},
                {"minDomains": 3},
                {"nodeTaintsPolicy": "Honor"},
                {"maxSkew": 2},
                {"whenUnsatisfiable": "ScheduleAnyway"},
                {"minDomains": 3, "nodeTaintsPolicy": "Honor"},
            ]
        )
        constraints.append(make_spread(name, **extras))
    if rng.random() < 0.15:
        constraints.append(make_spread(name, HOST))
    if constraints:
        pod["topologySpreadConstraints"] = constraints
    if rng.random() < 0.1:
        pod["tolerations"] = [
            rng.choice([{"operator": "Exists"}, {"key": "node.kubernetes.io/unreachable", "operator": "Exists"}])
        ]
    if rng.random() < 0.05:
        pod["nodeSelector"] = {ZONE: "a"}
    return pod


def make_random_cluster(seed):
    """Returns two to four zones of unequal capacity, with a mix of running workloads and new manifests."""
    rng = random.Random(seed)
    nodes = [
        make_node(f"{zone}{i}", zone, cpu=rng.choice([2, 4, 8]))
        for zone in "abcd"[: rng.choice([2, 3, 3, 3, 4])]
        for i in range(rng.randint(1, 4))
    ]
    names = [each["metadata"]["name"] for each in nodes]
    objects = [*nodes, make_storage_class()]
    for i in range(rng.randint(3, 8)):
        name, replicas = f"w{seed}-{i}", rng.choice([1, 1, 2, 2, 3, 3, 4, 6])
        pod = make_random_pod_spec(rng, name)
        if rng.random() < 0.2:
            objects.append(make_stateful_set(name, replicas, pod, disks=rng.random() < 0.6))
        elif rng.random() < 0.4 and replicas <= len(names) and "nodeSelector" not in pod:
            objects += make_live_objects(make_deployment(name, replicas, pod), rng.sample(names, replicas))
        else:
            objects.append(make_deployment(name, replicas, pod))
            if rng.random() < 0.15:
                objects.append(make_autoscaler(name, replicas, replicas + 3))
        if rng.random() < 0.7:
            objects.append(make_service(name, {"app": name}))
        if rng.random() < 0.3:
            objects.append(
                make_budget(
                    name,
                    **rng.choice(
                        [{"minAvailable": 1}, {"maxUnavailable": 1}, {"minAvailable": 2}, {"maxUnavailable": 0}]
                    ),
                )
            )
    return objects
