"""Tests the built program from a shell: help, completion, write errors, and YAML compatibility with kubectl."""

import json
import os
import resource
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ZONAL = os.environ["ZONAL"]
KUBECTL = Path(os.environ.get("ZONAL_KUBE_BIN", "/nowhere"), "kubectl")
ENV = {"PATH": f"{Path(ZONAL).parent}:{os.environ['PATH']}", "KUBECONFIG": "/dev/null", "HOME": "/nowhere"}
WEB = b"""apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 300
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
"""


def run_zonal(*arguments, stdin=b"", **options):
    options = {"stdout": subprocess.PIPE, "env": ENV, **options}
    return subprocess.run([ZONAL, *arguments], input=stdin, stderr=subprocess.PIPE, timeout=120, **options)


def get_completions(*words):
    return [line.split("\t")[0] for line in run_zonal("__complete", *words).stdout.decode().splitlines()[:-1]]


def list_leaf_commands(*parent):
    subcommands = [
        name
        for name in get_completions(*parent, "")
        if get_completions(*parent, name, "-") != get_completions(*parent, "-")
        or get_completions(*parent, name, "") != get_completions(*parent, "")
    ]
    return [leaf for name in subcommands for leaf in list_leaf_commands(*parent, name)] or [parent]


class Help(unittest.TestCase):
    def test_version(self):
        self.assertRegex(run_zonal("--version").stdout.decode(), r"^zonal \d+\.\d+\.\d+ ")

    def test_every_command_has_examples(self):
        self.assertIn(("drill",), list_leaf_commands())
        for command in list_leaf_commands():
            with self.subTest(command):
                process = run_zonal(*command, "--help")
                self.assertEqual(process.returncode, 0)
                self.assertIn("zonal " + " ".join(command), process.stdout.decode().partition("Examples:")[2])

    def test_usage_error_exits_with_2_and_is_escaped(self):
        for arguments in [(), ("dril",), ("drill", "--\x1b[2J"), ("drill", "-f"), ("drill", "-f", "-", "-o", "pdf")]:
            with self.subTest(arguments):
                process = run_zonal(*arguments, stdin=WEB)
                self.assertEqual((process.returncode, process.stdout), (2, b""))
                self.assertTrue(process.stderr)
                self.assertNotIn(b"\x1b", process.stderr)

    def test_an_invalid_value_of_a_commands_own_flag_exits_with_2_and_names_the_flag(self):
        for *command, flag, value in [
            ("drill", "--fail-on", "never"),
            ("drill", "--baseline", "-"),
            ("fix", "--fail-on", "never"),
            ("fix", "--max-load", "0.5"),
            ("scale", "web", "--replicas", "many"),
            ("traffic", "--price-per-gb", "free"),
        ]:
            with self.subTest(command=command, flag=flag):
                process = run_zonal(*command, f"{flag}={value}", "-f", "-", stdin=WEB)
                self.assertEqual(process.returncode, 2)
                self.assertIn(flag.encode(), process.stderr)

    def test_bash_completes_commands_flags_and_values(self):
        script = (
            'source <(zonal completion bash); COMP_WORDS=(zonal "$@"); COMP_CWORD=$#; _zonal; echo "${COMPREPLY[*]}"'
        )
        for words, expected in [
            (["dri"], "drill"),
            (["drill", "--each"], "--each-node"),
            (["drill", "-o", "js"], "json"),
            (["drill", "--output", "=", "ta"], "table"),
            (["drill", "-f", ""], ""),
        ]:
            actual = subprocess.check_output(["bash", "-c", script, "bash", *words], env=ENV, text=True)
            self.assertEqual(actual.strip(), expected)


class Output(unittest.TestCase):
    def test_a_full_disk_is_an_error(self):
        for arguments in [("drill", "-f", "-"), ("drill", "-f", "-", "-o", "json"), ("--help",)]:
            with self.subTest(arguments), open("/dev/full", "wb") as full:
                process = run_zonal(*arguments, stdin=WEB, stdout=full)
                self.assertEqual(process.returncode, 2)
                self.assertIn(b"No space left", process.stderr)

    def test_partial_write_preserves_the_existing_file(self):
        """RLIMIT_FSIZE fails a write midway, as a full disk does, or terminates the process with SIGXFSZ."""
        single_replica = WEB.replace(b"300", b"1")

        def read_files(directory):
            return {each: each.read_bytes() for each in Path(directory).rglob("*") if each.is_file()}

        for arguments in [
            ("snapshot", "--out", "out"),
            ("drill", "--write-baseline", "out"),
            ("fix", "--out", ".", "--force"),
        ]:
            for action, status in [(signal.SIG_IGN, 2), (signal.SIG_DFL, -signal.SIGXFSZ)]:

                def set_file_size_limit():
                    signal.signal(signal.SIGXFSZ, action)
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))

                with self.subTest(arguments, status=status), tempfile.TemporaryDirectory() as directory:
                    run_zonal(*arguments, "-f", "-", stdin=single_replica, cwd=directory)
                    before = read_files(directory)
                    self.assertTrue(before)
                    process = run_zonal(
                        *arguments,
                        "-f",
                        "-",
                        stdin=single_replica.replace(b"web", b"api"),
                        cwd=directory,
                        preexec_fn=set_file_size_limit,
                    )
                    self.assertEqual(process.returncode, status, process.stderr)
                    self.assertEqual(read_files(directory), before)

    def test_closed_pipe_exits_without_an_error_message(self):
        reader, writer = os.pipe()
        os.close(reader)
        process = run_zonal("drill", "-f", "-", stdin=WEB, stdout=writer)
        os.close(writer)
        self.assertEqual(process.returncode, -signal.SIGPIPE)
        self.assertNotIn(b"zonal:", process.stderr)

    def test_sigint_exits_without_a_report(self):
        with subprocess.Popen(
            [ZONAL, "drill", "-f", "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=ENV,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            process.stdin.write((WEB + b"---\n") * 20_000)  # Exceeds the pipe buffer, so zonal has started to read.
            process.stdin.flush()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(60), -signal.SIGINT)
            self.assertEqual(process.stdout.read(), b"")


@unittest.skipUnless(KUBECTL.exists() or os.environ.get("ZONAL_REQUIRE_KUBE"), "there is no kubectl: run `make kube`")
class KubectlCompatibility(unittest.TestCase):
    """A manifest, and the JSON that kubectl converts it to, must give the same result."""

    def assert_matches_kubectl(self, manifest):
        converted = subprocess.run(
            [KUBECTL, "annotate", "--local", "-f", "-", "a=b", "-o", "json"],
            input=manifest,
            capture_output=True,
            env=ENV,
            check=True,
        ).stdout
        from_yaml, from_json = (
            run_zonal("drill", "-f", "-", "-o", "json", stdin=text) for text in (manifest, converted)
        )
        self.assertEqual(from_yaml.returncode, from_json.returncode, from_yaml.stderr + from_json.stderr)
        if from_yaml.returncode != 2:
            self.assertEqual(json.loads(from_yaml.stdout)["scenarios"], json.loads(from_json.stdout)["scenarios"])

    def test_numbers(self):
        for number in [
            "010",
            "0x10",
            "0o11",
            "0b101",
            "1_2",
            "+6",
            "6.0",
            "1e1",
            "09",
            "1:30",
            "'6'",
            "~",
            "!!int '7'",
        ]:
            with self.subTest(number):
                self.assert_matches_kubectl(WEB.replace(b"300", number.encode()))

    def test_plain_scalar_types(self):
        for scalar in ["on", "y", "No", "tRue", "Null", "1.2.3", "2027-01-02", "1e999", "!!str yes", "0x", "1_", "_1"]:
            with self.subTest(scalar):
                self.assert_matches_kubectl(WEB.replace(b"image: web", b"image: " + scalar.encode() + b" "))

    def test_merge_keys_and_duplicate_keys(self):
        anchors = b"x: [&a {replicas: 4}, &b {replicas: 9}]\n"
        for members in ["<<: [*a, *b]", "<<: *a\n  replicas: 6", "replicas: 6\n  <<: *b", "replicas: 6\n  replicas: 9"]:
            with self.subTest(members):
                self.assert_matches_kubectl(anchors + WEB.replace(b"replicas: 300", members.encode()))


if __name__ == "__main__":
    unittest.main()
