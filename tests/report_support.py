"""Fixtures and a base class for the tests of zonal's reports."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

SOURCE_DIRECTORY = pathlib.Path(__file__).resolve().parent.parent
ZONAL = os.path.abspath(os.environ.get("ZONAL", SOURCE_DIRECTORY / "build/zonal"))
ZONE = "topology.kubernetes.io/zone"

# The API server rejects these names, but a manifest file can contain them.
HOSTILE_NAMES = [
    "</script><script>window.broken=1</script><!--",
    '"><img src=x onerror="window.broken=1">&amp;]]>',
    "`a`|[b](http://example.invalid) ![c](d) **e** <b>f</b>\\",
    "@team #1 www.example.invalid a@example.invalid",
    "a\n# b\n- c\r\x1b[2J\x1b]0;d\x07\x9b\x00",
    "a\u202eb\u2028c\uffff{0}",
    "__proto__",
]
# The text that a report displays for each of HOSTILE_NAMES.
ESCAPED_NAMES = [
    *HOSTILE_NAMES[:4],
    "a\n# b\n- c\\x0d\\x1b[2J\\x1b]0;d\\x07\\x9b\\x00",
    "a\\u202eb\\u2028c\\uffff{0}",
    "__proto__",
]


def require_package(is_present, package):
    if is_present:
        return
    # CI sets this so that no test can skip.
    assert os.environ.get("ZONAL_REQUIRE_KUBE") != "1", f"the Debian package {package} is missing"
    raise unittest.SkipTest(f"needs the Debian package {package}")


def make_node(name, zone):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {ZONE: zone, "kubernetes.io/hostname": name}},
        "status": {
            "allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def make_deployment(name, replicas, spread=None, app=None, **spec):
    labels = {"app": app or name}
    if spread:
        spec["topologySpreadConstraints"] = [
            {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": spread, "labelSelector": {"matchLabels": labels}}
        ]
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container], **spec}},
        },
    }


def make_service(name, app=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"selector": {"app": app or name}, "ports": [{"port": 80}], **spec},
    }


NODES = [make_node(f"node-{zone}", zone) for zone in "abc"]
DOWN = make_deployment("cart", 1)
STUCK = make_deployment("web", 6, "DoNotSchedule")
HEALTHY = make_deployment("api", 3, "ScheduleAnyway")
UNKNOWN = make_deployment("batch", 3, "ScheduleAnyway", schedulerName="other")
HOSTILE_CLUSTER = [
    *(make_node(f"node-{i}", name) for i, name in enumerate(HOSTILE_NAMES)),
    *(make_deployment(name, 1, app=f"app-{i}") for i, name in enumerate(HOSTILE_NAMES)),
    *(make_service(name, app=f"app-{i}") for i, name in enumerate(HOSTILE_NAMES)),
]


class ReportTestCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        temporary_directory = tempfile.TemporaryDirectory()
        self.addCleanup(temporary_directory.cleanup)
        self.directory = pathlib.Path(temporary_directory.name).resolve()

    def write_manifests(self, *objects, name="in.yaml"):
        """Writes `objects` to the file `name`. The object at index n is on line 2n + 1."""
        (self.directory / name).write_text("\n---\n".join(json.dumps(each) for each in objects) + "\n")

    def run_zonal(self, *arguments, status):
        process = subprocess.run([ZONAL, *arguments], cwd=self.directory, capture_output=True)
        self.assertIn(
            process.returncode, status if isinstance(status, tuple) else [status], process.stdout + process.stderr
        )
        return (process.stderr if status == 2 else process.stdout).decode()

    def run_drill(self, *arguments, status=1):
        return self.run_zonal("drill", "-f", "in.yaml", *arguments, status=status)
