"""Baselines, waivers and the CI output formats, each checked with an independent parser."""

import datetime
import gzip
import json
import os
import re
import shutil
import subprocess
import unittest
import urllib.parse
from xml.etree import ElementTree

from report_support import (
    DOWN,
    ESCAPED_NAMES,
    HEALTHY,
    HOSTILE_CLUSTER,
    HOSTILE_NAMES,
    NODES,
    SOURCE_DIRECTORY,
    STUCK,
    UNKNOWN,
    ZONE,
    ReportTestCase,
    make_deployment,
    make_service,
    require_package,
)

# Do not regenerate: it represents the baseline files that users have stored.
BASELINE_V1 = SOURCE_DIRECTORY / "tests/data/baseline-v1.json"


def make_waiver(match, **fields):
    return {"match": match, "reason": "it moves soon", "expires": "2999-01-01", **fields}


class GateTestCase(ReportTestCase):
    def write_waivers(self, *waivers):
        (self.directory / ".zonal.yaml").write_text(json.dumps({"waivers": waivers}))

    def get_standings(self, *arguments, status):
        findings = json.loads(self.run_drill("-o", "json", *arguments, status=status))["gate"]["findings"]
        return {f"{each['rule']} {each['object'].split('/')[-1]}": each["standing"] for each in findings}


class Baselines(GateTestCase):
    def test_only_new_findings_fail_regardless_of_object_order(self):
        self.write_manifests(*NODES, DOWN, HEALTHY)
        self.run_drill("--write-baseline", "base.json", status=0)
        self.write_manifests(HEALTHY, DOWN, *reversed(NODES))
        self.assertIn("The gate passes", self.run_drill("--baseline", "base.json", "--seed", "9", status=0))
        self.write_manifests(*NODES, STUCK, DOWN)
        self.assertEqual(
            self.get_standings("--baseline", "base.json", status=1), {"down cart": "known", "stuck web": "new"}
        )
        self.assertRegex(self.run_drill("--baseline", "base.json"), r"new +stuck +Deployment/shop/web +in.yaml:7")

    def test_only_a_more_severe_verdict_is_new(self):
        for before, after, status in [(STUCK, make_deployment("web", 1), 1), (make_deployment("web", 1), STUCK, 0)]:
            self.write_manifests(*NODES, before)
            self.run_drill("--write-baseline", "base.json", status=0)
            self.write_manifests(*NODES, after)
            self.assertIn(
                "has 1 finding that this run",
                " ".join(self.run_drill("--baseline", "base.json", status=status).split()),
            )

    def test_a_new_unknown_is_not_a_pass(self):
        self.write_manifests(*NODES, DOWN, UNKNOWN)
        self.run_drill("--baseline", BASELINE_V1, status=3)
        self.run_drill("--write-baseline", "base.json", status=0)
        self.run_drill("--baseline", "base.json", status=0)

    def test_version_1_loads_in_every_encoding(self):
        self.write_manifests(*NODES, DOWN, STUCK)
        text = BASELINE_V1.read_text()
        for encoded in [
            text.encode(),
            text.replace("\n", "\r\n").encode("utf-8-sig"),
            text.encode("utf-16"),
            gzip.compress(text.encode()),
            text.replace('"rule"', '"later": [1], "rule"').encode(),
        ]:
            (self.directory / "base.json").write_bytes(encoded)
            self.run_drill("--baseline", "base.json", status=0)

    def test_writing_keeps_the_other_commands_entries(self):
        self.write_manifests(*NODES, STUCK, DOWN)
        (self.directory / "base.json").write_text(BASELINE_V1.read_text().replace("shop/web", "shop/old"))
        self.run_drill("--write-baseline", "base.json", status=0)
        self.assertEqual((self.directory / "base.json").read_text(), BASELINE_V1.read_text())

    def test_report_is_accepted_as_baseline_and_waived_findings_are_omitted(self):
        self.write_manifests(*NODES, DOWN, STUCK)
        self.write_waivers(make_waiver("cart"))
        (self.directory / "report.json").write_text(self.run_drill("-o", "json"))
        self.run_drill("--write-baseline", "base.json", status=0)
        self.write_waivers()
        for name in ("report.json", "base.json"):
            self.assertEqual(
                self.get_standings("--baseline", name, status=1), {"down cart": "new", "stuck web": "known"}
            )

    def test_invalid_files_are_rejected_and_unmodified(self):
        self.write_manifests(*NODES, DOWN)
        valid_text = BASELINE_V1.read_text()
        for text, expected_error in [
            ("[]", "not a baseline"),
            ('{"kind": "List"}', "not a baseline"),
            (valid_text[:90], "invalid JSON"),
            (valid_text.replace(": 1", ": 2"), "needs a later zonal"),
            (valid_text.replace('"object"', '"o"'), r"findings\[0\]: object is missing"),
        ]:
            (self.directory / "bad.json").write_text(text)
            for flag in ("--baseline", "--write-baseline"):
                self.assertRegex(self.run_drill(flag, "bad.json", status=2), f"bad.json: .*{expected_error}")
            self.assertEqual((self.directory / "bad.json").read_text(), text)
        self.assertIn("missing.json", self.run_drill("--baseline", "missing.json", status=2))
        self.run_drill("--baseline", BASELINE_V1, "--write-baseline", "new.json", status=2)


class Waivers(GateTestCase):
    def test_waivers_apply_to_matching_findings_until_expiry(self):
        self.write_manifests(*NODES, DOWN, STUCK)
        expired = make_waiver("*", expires="2001-01-01")
        for waivers, waived in [
            ([make_waiver("Deployment/shop/cart")], ["down cart"]),
            ([make_waiver("other/*")], []),
            ([make_waiver("shop/*", rules=["stuck"])], ["stuck web"]),
            ([expired], []),
            ([expired, make_waiver("w*"), expired], ["stuck web"]),
        ]:
            self.write_waivers(*waivers)
            self.assertEqual([key for key, value in self.get_standings(status=1).items() if value == "waived"], waived)
        self.write_waivers(expired)
        self.assertIn("Its waiver ended on 2001-01-01: it moves soon", self.run_drill())

    def test_expiry_date_is_inclusive(self):
        self.write_manifests(*NODES, DOWN)
        for days, status in [(0, 0), (-1, 1)]:
            # The margin prevents a failure if UTC midnight passes before zonal runs.
            margin = datetime.timedelta(days=days, minutes=5 if days == 0 else 0)
            day = (datetime.datetime.now(datetime.timezone.utc) + margin).date()
            (self.directory / ".zonal.yaml").write_text(f"waivers:\n- match: cart\n  reason: soon\n  expires: {day}\n")
            self.run_drill(status=status)

    def test_errors_name_the_invalid_field(self):
        self.write_manifests(*NODES, DOWN)
        for fields, expected_error in [
            ({"reason": " "}, "needs a reason"),
            ({"expires": "2027-02-30"}, "expected a date"),
            ({"expires": "31/03/2027"}, "expected a date"),
            ({"expires": None}, "expected a date"),
            ({"rules": ["dwon"]}, "dwon"),
            ({"rules": []}, "name a rule"),
            ({"until": 1}, "until"),
        ]:
            self.write_waivers(make_waiver("cart", **fields))
            self.assertRegex(self.run_drill(status=2), rf"\.zonal.yaml: waivers\[0\].*{expected_error}")
        self.write_waivers({"match": "cart", "reason": "soon"})
        self.assertIn("needs an expiry date", self.run_drill(status=2))


class Checks(GateTestCase):
    def test_check_has_the_same_gate(self):
        def run_check(*arguments, status):
            return self.run_zonal("check", "-f", "in.yaml", *arguments, status=status)

        broken = make_deployment("web", 3, "DoNotSchedule")
        (spread,) = broken["spec"]["template"]["spec"]["topologySpreadConstraints"]
        spread["labelSelector"] = {"matchLabels": {"a": "b"}}
        self.write_manifests(*NODES, broken)
        (finding,) = json.loads(run_check("-o", "json", status=1))["gate"]["findings"]
        self.assertEqual((finding["object"], finding["line"]), ("Deployment/shop/web", 7))
        self.assertEqual(
            ElementTree.fromstring(run_check("-o", "junit", status=1)).find(".//failure").get("type"), finding["rule"]
        )
        self.assertEqual(
            json.loads(run_check("-o", "sarif", status=1))["runs"][0]["results"][0]["ruleId"], finding["rule"]
        )
        self.assertIn(f"**{finding['rule']}**", run_check("-o", "markdown", status=1))
        run_check("--fail-on", "none", status=0)
        run_check("--baseline", BASELINE_V1, status=1)
        run_check("--write-baseline", "base.json", status=0)
        run_check("--baseline", "base.json", status=0)
        self.write_waivers(make_waiver("web", rules=[finding["rule"]]))
        self.assertIn("1 waived", run_check(status=0))
        self.write_manifests(*NODES, broken, UNKNOWN)
        self.assertEqual(ElementTree.fromstring(run_check("-o", "junit", status=3)).get("errors"), "1")


class Formats(GateTestCase):
    def setUp(self):
        super().setUp()
        self.write_manifests(*NODES, DOWN, STUCK, HEALTHY, UNKNOWN)
        self.write_waivers(make_waiver("web"))

    def render_markdown(self, markdown):
        require_package(shutil.which("cmark-gfm"), "cmark-gfm")
        command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
        html = subprocess.run(command, input=markdown.encode(), capture_output=True, check=True).stdout.decode()
        return ElementTree.fromstring(f"<body>{html.replace('<br>', '<br/>')}</body>")

    def test_junit(self):
        suite = ElementTree.fromstring(self.run_drill("-o", "junit")).find("testsuite")
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "errors", "skipped")], ["4", "1", "1", "1"])
        cases = {
            case.get("name").split("/")[-1]: (case.get("line"), [part.tag for part in case][:1])
            for case in suite.iter("testcase")
        }
        self.assertEqual(
            cases,
            {"cart": ("7", ["failure"]), "web": ("9", ["skipped"]), "api": (None, []), "batch": ("13", ["error"])},
        )

    def test_sarif_has_files_and_lines(self):
        for path in ("in.yaml", "./in.yaml", self.directory / "in.yaml"):
            (run,) = json.loads(self.run_zonal("drill", "-f", path, "-o", "sarif", status=1))["runs"]
            locations = [each["locations"][0]["physicalLocation"] for each in run["results"]]
            self.assertEqual({location["artifactLocation"]["uri"] for location in locations}, {"in.yaml"})
        self.assertEqual(
            [
                (each["ruleId"], each["level"], len(each["suppressions"]), location["region"]["startLine"])
                for each, location in zip(run["results"], locations)
            ],
            [("down", "error", 0, 7), ("stuck", "note", 1, 9), ("unknown", "warning", 0, 13)],
        )
        self.assertEqual([rule["id"] for rule in run["tool"]["driver"]["rules"]], ["down", "stuck", "unknown"])

    def test_markdown_collapses_accepted_findings(self):
        page = self.render_markdown(self.run_drill("-o", "markdown"))
        self.assertEqual(page.find("h3").text, "zonal drill: failed")
        self.assertEqual(
            [code.text for code in page.findall("ul/li/code[1]")], ["Deployment/shop/cart", "Deployment/shop/batch"]
        )
        self.assertEqual([code.text for code in page.findall("details/ul/li/code[1]")], ["Deployment/shop/web"])

    def test_fixes_on_request(self):
        self.assertRegex(self.run_drill("-o", "markdown", "--fixes"), r"Fix:\*\* raise replicas from 1 to 2")
        self.run_drill("-o", "markdown", "--fixes", "--each-node", status=2)

    def test_markdown_fits_in_a_comment(self):
        self.write_manifests(*(make_deployment(f"app-{i}", 1) for i in range(400)))
        text = self.run_drill("-o", "markdown", "--runs", "1")
        self.assertLess(len(text), 65536)
        self.assertEqual(text.count("- **down**") + int(re.search(r"(\d+) not shown", text)[1]), 400)

    def test_service_without_failover_is_a_finding(self):
        rule = {
            "apiVersion": "networking.istio.io/v1",
            "kind": "DestinationRule",
            "metadata": {"name": "api", "namespace": "shop"},
            "spec": {
                "host": "api",
                "trafficPolicy": {
                    "loadBalancer": {
                        "localityLbSetting": {"enabled": True, "distribute": [{"from": "r/*", "to": {"r/a/*": 100}}]}
                    }
                },
            },
        }
        nodes = json.loads(json.dumps(NODES).replace(f'"{ZONE}"', f'"topology.kubernetes.io/region": "r", "{ZONE}"'))
        pinned = make_deployment("api", 3, "DoNotSchedule")
        self.write_manifests(*nodes, pinned, make_service("api"), rule)
        findings = json.loads(self.run_drill("-o", "json", "--mode", "shift"))["gate"]["findings"]
        self.assertEqual(
            [(each["rule"], each["object"]) for each in findings if each["level"] == "fails"],
            [("down", "Service/shop/api")],
        )

    def test_a_subset_with_no_pods_is_no_finding_once_the_dead_pods_are_deleted(self):
        rule = {
            "apiVersion": "networking.istio.io/v1",
            "kind": "DestinationRule",
            "metadata": {"name": "api", "namespace": "shop"},
            "spec": {"host": "api", "subsets": [{"name": "next", "labels": {"version": "next"}}]},
        }
        self.write_manifests(*NODES, HEALTHY, make_service("api"), rule)
        self.assertEqual(self.get_standings("--mode", "deleted", status=0), {})

    def run_on_hostile_input(self, output):
        self.path = os.fsdecode(b'a #1%?<&"`\x1b\xff.yaml')
        self.write_manifests(*HOSTILE_CLUSTER, name=self.path)
        self.write_waivers(make_waiver("*", reason=" ".join(HOSTILE_NAMES), expires="2001-01-01"))
        return self.run_zonal("drill", "-f", self.path, "-o", output, status=1)

    def test_names_are_escaped_in_xml(self):
        names = [
            case.get("name") for case in ElementTree.fromstring(self.run_on_hostile_input("junit")).iter("testcase")
        ]
        self.assertCountEqual(names, [f"Deployment/shop/{name}" for name in ESCAPED_NAMES])

    def test_names_are_escaped_in_markdown(self):
        page = self.render_markdown(self.run_on_hostile_input("markdown"))
        self.assertEqual(
            {part.tag for part in page.iter()},
            {"body", "h3", "p", "ul", "li", "strong", "code", "br", "details", "summary"},
        )
        self.assertEqual(len(page.findall("ul/li")), len(HOSTILE_NAMES))
        for item in page.findall("ul/li"):
            self.assertIn(" ".join(ESCAPED_NAMES).replace("\n", " "), "".join(item.itertext()).replace("\u2060", ""))
            self.assertNotRegex("".join(part.tail or "" for part in item), r"[@#]\w")

    def test_names_are_escaped_in_sarif_and_json(self):
        results = json.loads(self.run_on_hostile_input("sarif"))["runs"][0]["results"]
        self.assertEqual(len(results), len(HOSTILE_NAMES))
        for result in results:
            uri = urllib.parse.urlsplit(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
            self.assertEqual(urllib.parse.unquote_to_bytes(uri.path), os.fsencode(self.path))
            self.assertNotRegex(result["message"]["text"], r"[^\\]\]\(|[^{]\{0")
        self.assertCountEqual(
            [each["object"] for each in json.loads(self.run_on_hostile_input("json"))["gate"]["findings"]],
            [f"Deployment/shop/{name}" for name in HOSTILE_NAMES],
        )

    def test_names_are_escaped_in_the_terminal(self):
        texts = {"drill": self.run_on_hostile_input("table")}
        for command in (
            ["drill", "--all"],
            ["drill", "--zone", HOSTILE_NAMES[5]],
            ["check"],
            ["place"],
            ["traffic"],
            ["fix"],
            ["traffic", f"shop/{HOSTILE_NAMES[5]}"],
            ["drain", "--zone", HOSTILE_NAMES[5]],
            ["explain", f"deploy/{HOSTILE_NAMES[5]}"],
            ["rollout", f"deploy/{HOSTILE_NAMES[5]}"],
        ):
            texts[" ".join(command)] = self.run_zonal(*command, "-f", self.path, status=(0, 1, 3))
        texts["an error"] = self.run_zonal("drill", "-f", self.path, "--zone", "none", status=2)
        for command, text in texts.items():
            with self.subTest(command):
                self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]")
                if command != "an error":
                    self.assertNotIn("\n# b", text)


if __name__ == "__main__":
    unittest.main()
