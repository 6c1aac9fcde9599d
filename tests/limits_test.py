"""Tests each documented input limit, under resource limits on memory and CPU time."""

import gzip
import resource
import unittest

from program_test import WEB, run_zonal

MIB = 1 << 20
POD = b"apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n"


class Limits(unittest.TestCase):
    """Input that exceeds a documented limit is rejected within 1 GiB of address space and 20 seconds of CPU."""

    def assert_rejected(self, data, expected_error):
        def set_resource_limits():
            resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

        process = run_zonal("drill", "-f", "-", stdin=data, preexec_fn=set_resource_limits)
        self.assertEqual(process.returncode, 2, process.stderr)
        self.assertIn(expected_error, process.stderr.decode())

    def make_oversized_input(self, prefix, filler):
        """Returns gzip data that decompresses to 2 GiB, which exceeds RLIMIT_AS."""
        return gzip.compress(prefix) + gzip.compress(filler * (4 * MIB // len(filler)), 6) * 512

    def test_nesting(self):
        self.assert_rejected(b'{"kind":"Pod","x":' + b"[" * MIB + b"]" * MIB + b"}", "nested more than 200 levels")
        self.assert_rejected(self.make_oversized_input(POD + b"x: ", b"["), "nested more than 200 levels")
        self.assert_rejected(self.make_oversized_input(POD + b"x:\n", b"- "), "nested more than 200 levels")

    def test_object_size(self):
        for prefix, filler in [
            (b'{"items":[{"x":"', b"x"),
            (b'{"x":[', b"1,"),
            (POD + b"x: ", b"x"),
            (POD + b"x:\n", b"- xxxxxxxxxxxxxx\n"),
            (POD, b"xxxxxxxxxxxx: 1\n"),
        ]:
            with self.subTest(prefix + filler):
                self.assert_rejected(self.make_oversized_input(prefix, filler), "larger than the limit of 16 MiB")

    def test_aliases(self):
        levels = "".join(f"l{i}: &l{i} {{<<: [{', '.join([f'*l{i - 1}'] * 9)}]}}\n" for i in range(1, 30))
        self.assert_rejected(POD + b"l0: &l0 {a: b}\n" + levels.encode(), "the limit of 16 MiB")
        anchors = "".join(f"- {{kind: Widget, x: &a{i} {'x' * MIB}}}\n" for i in range(70))
        self.assert_rejected(b"items:\n" + anchors.encode(), "anchors hold more than the limit of 64 MiB")

    def test_a_release_report(self):
        self.assert_rejected(
            self.make_oversized_input(b"NAME: r\nLAST DEPLOYED: now\n", b"x\n"), "larger than the limit of 256 MiB"
        )

    def test_replicas(self):
        self.assert_rejected(WEB.replace(b"300", b"2000000000"), "must be from 0 to 1000000")

    def test_an_empty_pipe(self):
        self.assert_rejected(b"", "stdin: the input is empty")


if __name__ == "__main__":
    unittest.main()
