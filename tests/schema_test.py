"""Validates each command's JSON against its published schema, which must also list every key."""

import json
import unittest

from report_support import (
    DOWN,
    HEALTHY,
    NODES,
    SOURCE_DIRECTORY,
    STUCK,
    UNKNOWN,
    ReportTestCase,
    make_deployment,
    make_service,
    require_package,
)

try:
    import jsonschema
except ImportError:
    jsonschema = None

AUTOSCALER = {
    "apiVersion": "autoscaling/v2",
    "kind": "HorizontalPodAutoscaler",
    "metadata": {"name": "api", "namespace": "shop"},
    "spec": {"maxReplicas": 500, "scaleTargetRef": {"kind": "Deployment", "name": "api"}},
}
HINTED = make_service("api")
HINTED["metadata"]["annotations"] = {"service.kubernetes.io/topology-mode": "Auto"}
MANIFESTS = [
    DOWN,
    STUCK,
    HEALTHY,
    UNKNOWN,
    make_deployment("gpu", 1, nodeSelector={"gpu": "yes"}),
    AUTOSCALER,
    HINTED,
    make_service("web", trafficDistribution="PreferClose"),
    make_service("nothing"),
]
CONFIG = {
    "waivers": [{"match": "*", "reason": "soon", "expires": "2001-01-01"}],
    "nodePools": [{"name": "all", "maxNodes": 4, "labels": {"topology.kubernetes.io/zone": "b"}}],
}
COMMANDS = {
    "drill": [["drill"], ["drill", "--each-node"], ["drill", "--mode", "shift", "--after", "rollout=deploy/api"]],
    "check": [["check"]],
    "explain": [["explain", f"deploy/{name}"] for name in ("web", "gpu", "batch")],
    "place": [["place"], ["place", "--fill", "deploy/web"]],
    "traffic": [["traffic"], ["traffic", "--max-load", "1.5"]],
    "change": [["rollout", "deploy/web"], ["scale", "deploy/api", "--replicas", "400"], ["drain", "--zone", "a"]],
    "fix": [["fix"], ["fix", "--traffic"]],
    "fix-capacity": [["fix", "--capacity"]],
    "fix-rebalance": [["fix", "--rebalance", "--after", "outage=a"]],
}


def forbid_additional_properties(schema):
    """The published schemas allow additional properties, so that a later release's output stays valid."""
    if isinstance(schema, list):
        return [forbid_additional_properties(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {**{key: forbid_additional_properties(value) for key, value in schema.items()}, **extra}


class Schemas(ReportTestCase):
    def assert_matches_schema(self, name, text):
        require_package(jsonschema, "python3-jsonschema")
        schema = json.loads((SOURCE_DIRECTORY / f"schema/{name}.schema.json").read_text())
        jsonschema.Draft202012Validator.check_schema(schema)
        errors = jsonschema.Draft202012Validator(forbid_additional_properties(schema)).iter_errors(json.loads(text))
        self.assertEqual([f"{error.json_path}: {error.message}" for error in errors][:3], [])

    def test_each_command(self):
        for objects, config, flags in [(NODES + MANIFESTS, CONFIG, []), (MANIFESTS, {}, ["--zones", "a,b,c"])]:
            (self.directory / ".zonal.yaml").write_text(json.dumps(config))
            self.write_manifests(*objects)
            for name, commands in COMMANDS.items():
                for command in commands:
                    with self.subTest(command=command, flags=flags):
                        self.assert_matches_schema(
                            name, self.run_zonal(*command, *flags, "-f", "in.yaml", "-o", "json", status=(0, 1, 3))
                        )

    def test_baselines(self):
        self.write_manifests(*NODES, *MANIFESTS)
        self.run_drill("--write-baseline", "base.json", status=0)
        for path in (self.directory / "base.json", SOURCE_DIRECTORY / "tests/data/baseline-v1.json"):
            self.assert_matches_schema("baseline", path.read_text())


if __name__ == "__main__":
    unittest.main()
