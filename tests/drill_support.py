"""Builds small clusters and runs zonal on them, for the tests of the simulation."""

import json
import os
import subprocess
import tempfile

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
NAMESPACE = "default"


def make_node(name, zone, cpu=4, labels=None, taints=()):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOST: name, **({ZONE: zone} if zone else {}), **(labels or {})}},
        "spec": {"taints": list(taints)},
        "status": {"allocatable": {"cpu": str(cpu), "memory": "64Gi", "pods": "110"}},
    }


def make_nodes(a=2, b=2, c=2, **node_fields):
    return [
        make_node(f"{zone}{i}", zone, **node_fields)
        for zone, count in zip("abc", (a, b, c))
        for i in range(1, count + 1)
    ]


def make_pod_spec(cpu="100m", image="app", **fields):
    return {"containers": [{"name": "app", "image": image, "resources": {"requests": {"cpu": cpu}}}], **fields}


def make_spread(app, key=ZONE, **fields):
    return {
        "maxSkew": 1,
        "topologyKey": key,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}},
        **fields,
    }


def make_spread_spec(*constraints, **fields):
    return make_pod_spec(topologySpreadConstraints=list(constraints), **fields)


def make_anti_affinity_spec(app, key=HOST, **fields):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return make_pod_spec(
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}, **fields
    )


def make_object(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, **fields}


def make_workload(kind, name, replicas, pod=None, labels=None, **fields):
    template = {"metadata": {"labels": {"app": name, **(labels or {})}}, "spec": pod or make_pod_spec()}
    return make_object(
        "apps/v1",
        kind,
        name,
        spec={"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template, **fields},
    )


def make_deployment(*arguments, **fields):
    return make_workload("Deployment", *arguments, **fields)


def make_stateful_set(*arguments, disks=False, **fields):
    claim = {
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }
    return make_workload("StatefulSet", *arguments, volumeClaimTemplates=[claim] if disks else [], **fields)


def make_pod(name, node_name, owner=None, labels=None, pod_spec=None):
    """Returns a pod bound to `node_name`. `owner` is (apiVersion, kind, name)."""
    manifest = make_object("v1", "Pod", name, spec={**(pod_spec or make_pod_spec()), "nodeName": node_name})
    manifest["metadata"]["labels"] = labels or {}
    if owner:
        manifest["metadata"]["ownerReferences"] = [
            {**dict(zip(("apiVersion", "kind", "name"), owner)), "controller": True}
        ]
    return manifest


def make_live_objects(owner, node_names, pod_spec=None):
    """Returns the Deployment or StatefulSet `owner` as the API server stores it, with a pod on each of `node_names`."""
    owner["metadata"]["uid"] = "stored"
    name, template = owner["metadata"]["name"], owner["spec"]["template"]
    labels, parent, replica_sets = template["metadata"]["labels"], ("apps/v1", owner["kind"], name), []
    if owner["kind"] == "Deployment":
        labels = {**labels, "pod-template-hash": "h1"}
        replica_set = make_workload("ReplicaSet", name, len(node_names), template["spec"], labels)
        replica_set["metadata"] = {**make_pod(f"{name}-h1", "", parent)["metadata"], "uid": "stored"}
        parent, replica_sets = ("apps/v1", "ReplicaSet", f"{name}-h1"), [replica_set]
    return [
        owner,
        *replica_sets,
        *(
            make_pod(f"{name}-{i}", node_name, parent, labels, pod_spec or template["spec"])
            for i, node_name in enumerate(node_names)
        ),
    ]


def make_service(name, selector, **fields):
    return make_object("v1", "Service", name, spec={"selector": selector, "ports": [{"port": 80}], **fields})


def make_budget(app, **fields):
    return make_object(
        "policy/v1", "PodDisruptionBudget", app, spec={"selector": {"matchLabels": {"app": app}}, **fields}
    )


def make_storage_class(provisioner="ebs.csi.aws.com", mode="WaitForFirstConsumer"):
    manifest = make_object("storage.k8s.io/v1", "StorageClass", "disk", provisioner=provisioner, volumeBindingMode=mode)
    manifest["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    return manifest


def run_zonal(objects, *arguments, config=None, is_file=False):
    with tempfile.TemporaryDirectory() as directory:
        if config is not None:
            with open(os.path.join(directory, ".zonal.yaml"), "w") as file:
                file.write(config if isinstance(config, str) else json.dumps(config))
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        if is_file:
            with open(os.path.join(directory, "input.json"), "w") as file:
                file.write(text)
        return subprocess.run(
            [os.path.abspath(os.environ["ZONAL"]), *arguments, "-f", "input.json" if is_file else "-"],
            cwd=directory,
            text=True,
            input=text,
            capture_output=True,
            timeout=300,  # Detects a hang. Under AddressSanitizer one search for a fix can take a minute.
        )


def run_json(objects, *arguments, **options):
    """Returns the JSON report, with the exit status under "status"."""
    process = run_zonal(objects, *arguments, "-o", "json", **options)
    assert process.returncode != 2, process.stderr
    return {**json.loads(process.stdout), "status": process.returncode}


def simulate_outage(objects, *arguments, zone="a", mode="unreachable", **options):
    """Returns each workload's outcome after the failure of `zone`, keyed by workload name."""
    scenario = run_json(objects, "drill", f"--zone={zone}", f"--mode={mode}", *arguments, **options)["scenarios"][0]
    return {key.rsplit("/", 1)[1]: outcome for key, outcome in scenario["workloads"].items()}


def get_endings(result, name):
    return next(each["endings"] for key, each in result["workloads"].items() if key.endswith("/" + name))
