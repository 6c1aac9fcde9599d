#!/usr/bin/env python3
"""Times zonal fix against one default drill of the same cluster, in CPU seconds. The target is 30 times at most.

usage: bench/fix.py BUILD_DIRECTORY
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from typing import Any

NODE_COUNT = 500
WORKLOAD_COUNT = 500
MAX_TIME_RATIO = 30
ZONE = "topology.kubernetes.io/zone"


def make_failing_cluster(replica_counts: list[int]) -> str:
    """Returns a cluster in which every workload has a single replica, or a hard spread that counts the dead zone."""
    rng = random.Random(1)
    items: list[Any] = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": f"n{i}", "labels": {"kubernetes.io/hostname": f"n{i}", ZONE: "abc"[i % 3]}},
            "status": {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}},
        }
        for i in range(NODE_COUNT)
    ]
    for i in range(WORKLOAD_COUNT):
        labels, replicas = {"app": f"w{i}"}, rng.choice(replica_counts)
        pod: dict[str, Any] = {
            "containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": "250m"}}}]
        }
        if replicas > 1:
            pod["topologySpreadConstraints"] = [
                {
                    "maxSkew": 1,
                    "topologyKey": ZONE,
                    "whenUnsatisfiable": "DoNotSchedule",
                    "labelSelector": {"matchLabels": labels},
                    "minDomains": rng.choice([1, 3]),
                }
            ]
        items.append(
            {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {"name": f"w{i}"},
                "spec": {
                    "replicas": replicas,
                    "selector": {"matchLabels": labels},
                    "template": {"metadata": {"labels": labels}, "spec": pod},
                },
            }
        )
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def measure_cpu_time(*command: str) -> tuple[float, Any]:
    before = os.times()
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, json.loads(
        output
    )


def main(build_directory: str) -> int:
    clusters = {
        "500 single replicas": make_failing_cluster([1]),
        "500 of 1 to 30 replicas": make_failing_cluster([1, 3, 4, 6, 12, 30]),
        "the generator's mix": subprocess.check_output(
            [f"{build_directory}/generate", "--nodes", str(NODE_COUNT), "--lean"], text=True
        ),
    }
    max_ratio = 0.0
    for name, text in clusters.items():
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(text)
            file.flush()
            drill_seconds = sorted(
                measure_cpu_time(f"{build_directory}/zonal", "drill", "-f", file.name, "-o", "json")[0]
                for _ in range(3)
            )[1]
            fix_seconds, report = measure_cpu_time(f"{build_directory}/zonal", "fix", "-f", file.name, "-o", "json")
        fixed_count = sum(each["fixed"] for each in report["workloads"].values())
        print(
            f"{name}: drill {drill_seconds:.2f} s, fix {fix_seconds:.2f} s, {fix_seconds / drill_seconds:.1f} times; "
            f"{fixed_count} of {len(report['workloads'])} fixed"
        )
        max_ratio = max(max_ratio, fix_seconds / drill_seconds)
    return int(max_ratio > MAX_TIME_RATIO)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
