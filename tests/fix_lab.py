"""Fixes on a real control plane: they are accepted, their patches equal the whole objects, and they survive an outage.

Needs ZONAL and ZONAL_KUBE_BIN. ZONAL_FIX_MANIFESTS may name a directory of additional manifests to fix.
"""

import json
import os
import pathlib
import subprocess
import tempfile
import time
import unittest

from drill_support import (
    HOST,
    ZONE,
    make_anti_affinity_spec,
    make_budget,
    make_deployment,
    make_nodes,
    make_pod_spec,
    make_spread,
    make_spread_spec,
    run_json,
    run_zonal,
)
from fix_support import get_failing_workloads, get_seeds, make_random_cluster, parse_documents

ZONAL = os.path.abspath(os.environ["ZONAL"])
KUBECTL = os.path.join(os.environ["ZONAL_KUBE_BIN"], "kubectl")

SPEED = 5
POLL_INTERVAL_SECONDS = 1

FAILING_OBJECTS = [
    make_deployment("single", 1),
    make_deployment("single-apart", 1, make_anti_affinity_spec("single-apart")),
    make_deployment("single-guarded", 1),
    make_budget("single-guarded", maxUnavailable=0),
    make_deployment("hard", 6, make_spread_spec(make_spread("hard"))),
    make_deployment(
        "min-domains", 6, make_spread_spec(make_spread("min-domains", minDomains=3, nodeTaintsPolicy="Honor"))
    ),
    make_deployment(
        "both",
        4,
        make_spread_spec(
            make_spread("both", minDomains=3), make_spread("both", HOST, whenUnsatisfiable="ScheduleAnyway")
        ),
    ),
    make_deployment("by-host", 6, make_spread_spec(make_spread("by-host", HOST))),
    make_deployment("zone-apart", 3, make_anti_affinity_spec("zone-apart", ZONE)),
    make_deployment("tolerant", 3, make_spread_spec(make_spread("tolerant"), tolerations=[{"operator": "Exists"}])),
    make_deployment(
        "tolerates-unreachable",
        3,
        make_pod_spec(tolerations=[{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]),
    ),
]


def run_command(*command, stdin=None, allowed_statuses=(0,)):
    process = subprocess.run(command, input=stdin, text=True, capture_output=True, timeout=900)
    assert process.returncode in allowed_statuses, f"{command}: {process.stderr}"
    return process.stdout


def wait_until(condition, timeout_seconds, description):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} seconds waiting for {description}"
        time.sleep(POLL_INTERVAL_SECONDS)


def is_rolled_out(manifest):
    status = manifest["status"]
    return status.get("observedGeneration") == manifest["metadata"]["generation"] and all(
        status.get(key) == manifest["spec"]["replicas"] for key in ("replicas", "updatedReplicas", "availableReplicas")
    )


def dump_list(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def index_by_name(objects):
    return {(each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): each for each in objects}


def normalize_objects(objects):
    """Indexes `objects` by name and sorts their spread constraints, which a strategic merge may reorder."""
    for each in objects:
        each["spec"].get("template", {}).get("spec", {}).get("topologySpreadConstraints", []).sort(
            key=lambda item: item["topologyKey"]
        )
    return index_by_name(objects)


class Lab(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.directory = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.addClassCleanup(run_command, ZONAL, "lab", "down", f"--dir={cls.directory}")
        cls.kubeconfig = cls.directory / "kubeconfig"
        cls.kubeconfig.write_text(
            run_command(
                ZONAL,
                "lab",
                "up",
                "-f",
                "-",
                f"--dir={cls.directory}",
                f"--speed={SPEED}",
                stdin=dump_list(make_nodes() + FAILING_OBJECTS),
            )
        )

    def run_kubectl(self, *arguments, **options):
        return run_command(
            KUBECTL, f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.directory}/cache", *arguments, **options
        )

    def list_objects(self, *arguments):
        return json.loads(self.run_kubectl("get", *arguments, "-o", "json"))["items"]

    def assert_server_accepts(self, objects):
        for name in {each["metadata"].get("namespace", "default") for each in objects}:
            self.run_kubectl("create", "namespace", name, allowed_statuses=(0, 1))
        self.run_kubectl("create", "--dry-run=server", "--validate=strict", "-f", "-", stdin=dump_list(objects))

    def test_the_server_accepts_generated_fixes_and_kustomize_builds_the_same(self):
        offered = []
        for seed in get_seeds("ZONAL_FIX_CLUSTERS", 20):
            output_directory = self.directory / f"cluster-{seed}"
            objects = make_random_cluster(seed)
            changed = parse_documents(run_zonal(objects, "fix", "-o", "yaml", f"--out={output_directory}").stdout)
            if changed:
                overlay = self.directory / f"overlay-{seed}"
                overlay.mkdir()
                (overlay / "objects.json").write_text(
                    dump_list([index_by_name(objects)[key] for key in index_by_name(changed)])
                )
                (overlay / "kustomization.yaml").write_text(
                    f"resources: [objects.json]\ncomponents: [../{output_directory.name}]\n"
                )
                self.assertEqual(
                    normalize_objects(parse_documents(run_command(KUBECTL, "kustomize", overlay))),
                    normalize_objects(changed),
                    seed,
                )
            offered += changed
        self.assert_server_accepts(offered)
        print(f"the server accepted {len(offered)} changed objects")

    @unittest.skipUnless("ZONAL_FIX_MANIFESTS" in os.environ, "ZONAL_FIX_MANIFESTS is not set")
    def test_fixes_to_additional_manifests_pass_and_are_accepted(self):
        for path in sorted(pathlib.Path(os.environ["ZONAL_FIX_MANIFESTS"]).glob("*.yaml*")):
            with self.subTest(path.name):
                output_directory = self.directory / path.name
                result = json.loads(
                    run_command(
                        ZONAL, "fix", "-f", path, "-o", "json", f"--out={output_directory}", allowed_statuses=(0, 1, 3)
                    )
                )
                fixed = {key for key, each in result["workloads"].items() if each["fixed"]}
                print(f"{path.name}: {len(fixed)} of {len(result['workloads'])} fixed")
                changed = run_command(ZONAL, "fix", "-f", path, "-o", "yaml", allowed_statuses=(0, 1, 3))
                drill = run_command(
                    ZONAL,
                    "drill",
                    "-f",
                    path,
                    "-f",
                    "-",
                    "--seed=99",
                    "--runs=100",
                    "-o",
                    "json",
                    stdin=changed,
                    allowed_statuses=(0, 1, 3),
                )
                self.assertEqual(get_failing_workloads(json.loads(drill)) & fixed, set())
                if fixed:
                    self.assertEqual(
                        normalize_objects(parse_documents(run_command(KUBECTL, "kustomize", output_directory))),
                        normalize_objects(parse_documents(changed)),
                    )
                    self.assert_server_accepts(parse_documents(changed))

    def count_ready_pods_by_app(self):
        result = {}
        for each in self.list_objects("pods"):
            is_ready = any(
                (item["type"], item["status"]) == ("Ready", "True") for item in each["status"].get("conditions", [])
            )
            if (
                is_ready
                and "deletionTimestamp" not in each["metadata"]
                and not each["spec"]["nodeName"].startswith("a")
            ):
                result[each["metadata"]["labels"]["app"]] = result.get(each["metadata"]["labels"]["app"], 0) + 1
        return result

    def advance_rollouts(self):
        """Returns whether every rollout is complete, after deleting the unschedulable pods so that they are recreated.

        kube-scheduler may take 5 minutes to retry a pod after the old pod whose anti-affinity rejected it is deleted.
        """
        for each in self.list_objects("pods", "--field-selector=spec.nodeName="):
            if any(item.get("reason") == "Unschedulable" for item in each["status"].get("conditions", [])):
                self.run_kubectl("delete", "pod", each["metadata"]["name"], "--wait=false", "--ignore-not-found")
        return all(map(is_rolled_out, self.list_objects("deployments")))

    def test_ten_fixes_survive_a_real_outage(self):
        output_directory = self.directory / "patches"
        fixes = run_json(make_nodes() + FAILING_OBJECTS, "fix", f"--out={output_directory}")["workloads"]
        self.assertEqual(sum(each["fixed"] for each in fixes.values()), 10, fixes)
        for patch in output_directory.glob("*.default.*.yaml"):
            # The lab speeds up only the tolerations that it loads itself.
            patch.write_text(patch.read_text().replace("tolerationSeconds: 300", f"tolerationSeconds: {300 // SPEED}"))
            self.run_kubectl("patch", "-f", patch, f"--patch-file={patch}")
        wait_until(self.advance_rollouts, 420, "the rollouts to complete")
        expected = {each["metadata"]["name"]: each["spec"]["replicas"] for each in self.list_objects("deployments")}

        run_command(ZONAL, "lab", "fail", "a", f"--dir={self.directory}")
        self.assertNotEqual(self.count_ready_pods_by_app(), expected, "zone a had no pod")

        def has_recovered():
            ready = self.count_ready_pods_by_app()
            self.assertEqual(set(ready), set(expected), "a workload is down")
            return ready == expected

        wait_until(has_recovered, 300, f"the ready pod counts {expected}")


if __name__ == "__main__":
    unittest.main()
