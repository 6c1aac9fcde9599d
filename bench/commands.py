#!/usr/bin/env python3
"""Time whole zonal processes on generated clusters: commands.py BUILD_DIRECTORY [SECTION...].

Sections: drill, commands, small, cliffs. The default is all sections.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Argument = str | Path


@dataclass
class Measurement:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:8.3f} s {self.megabytes:6.0f} MB"


def measure_command(*command: Argument, run_count: int = 1) -> Measurement:
    """Returns the median wall time and the peak resident memory of `run_count` runs."""
    times, peak_kilobytes = [], 0
    for _ in range(run_count):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1, 3):
            sys.exit(f"exit status {process.returncode}: {' '.join(map(str, command))}")
        peak_kilobytes = max(peak_kilobytes, usage.ru_maxrss)
    return Measurement(statistics.median(times), peak_kilobytes / 1024)


def print_measurement(label: str, measurement: Measurement, note: str = "") -> None:
    print(f"{label:<48}{measurement}  {note}", flush=True)


class Benchmarks:
    def __init__(self, build_directory: Path, temporary_directory: Path) -> None:
        self.zonal = build_directory / "zonal"
        self.generator = build_directory / "generate"
        self.temporary_directory = temporary_directory

    def generate_cluster(self, *flags: str) -> Path:
        path = self.temporary_directory / "".join([*flags, ".json"])
        if not path.exists():
            with path.open("wb") as file:
                subprocess.run([self.generator, *flags], stdout=file, check=True)
        return path

    def measure_drill(self) -> None:
        large, small = self.generate_cluster("--nodes", "5000"), self.generate_cluster("--nodes", "500")
        python = measure_command(sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1], 'rb'))", large)
        print_measurement("Python's json.load, 5,000 nodes", python)
        zones = measure_command(self.zonal, "drill", "--runs", "1", "-f", large, run_count=3)
        print_measurement("drill --runs 1, 5,000 nodes", zones, f"{zones.seconds / python.seconds:.2f} of json.load")
        tenth_size = measure_command(self.zonal, "drill", "--runs", "1", "-f", small, run_count=3)
        print_measurement(
            "drill --runs 1, 500 nodes",
            tenth_size,
            f"ten times the cluster costs {zones.seconds / tenth_size.seconds:.1f} times",
        )
        nodes = measure_command(self.zonal, "drill", "--runs", "1", "--each-node", "-f", large)
        print_measurement(
            "drill --runs 1 --each-node, 5,000 nodes", nodes, f"{nodes.seconds / zones.seconds:.1f} times the zones"
        )
        piped = measure_command("sh", "-c", 'cat "$1" | "$0" drill --runs 1 -f -', self.zonal, large)
        print_measurement("drill --runs 1, 5,000 nodes, from a pipe", piped)

    def measure_commands(self) -> None:
        for nodes in ("500", "5000"):
            path = self.generate_cluster("--nodes", nodes)
            for arguments in (
                ["drill"],
                ["drill", "-o", "html"],
                ["explain", "ds/kube-proxy"],
                ["place"],
                ["traffic"],
                ["check"],
                ["rollout", "ds/kube-proxy"],
                ["drain", "--zone", "eu-west-1a"],
                ["snapshot"],
            ):
                print_measurement(
                    f"{' '.join(arguments)}, {nodes} nodes", measure_command(self.zonal, *arguments, "-f", path)
                )

    def measure_small_input(self) -> None:
        baseline = measure_command("/bin/true", run_count=200)
        for arguments in (["--version"], ["drill", "-f", str(ROOT / "examples/shop.yaml")]):
            measurement = measure_command(self.zonal, *arguments, run_count=100)
            print(
                f"{arguments[0]:<48}{measurement.seconds * 1000:8.2f} ms  "
                f"{measurement.seconds / baseline.seconds:.1f} times /bin/true"
            )

    def measure_worst_cases(self) -> None:
        """Measures each worst-case scenario at full size and at a tenth, to show how the time scales."""
        cases = [
            (name, 5000)
            for name in ("own-shape", "one-deployment", "host-anti-affinity", "never-fit", "mass-preemption")
        ]
        for scenario, nodes in [*cases, ("mix", 50000)]:
            small, large = (
                self.generate_cluster(
                    "--lean",
                    "--scenario",
                    scenario,
                    "--nodes",
                    str(count),
                    *(["--pods", str(count * 10)] if scenario == "mix" else []),
                )
                for count in (nodes // 10, nodes)
            )
            tenth_size, full_size = (
                measure_command(self.zonal, "drill", "--runs", "1", "-f", path) for path in (small, large)
            )
            print_measurement(
                f"drill --runs 1, {scenario}, {nodes:,} nodes",
                full_size,
                f"{full_size.seconds / tenth_size.seconds:.1f} times a tenth",
            )
            large.unlink()


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary_directory:
        bench = Benchmarks(Path(sys.argv[1]).resolve(), Path(temporary_directory))
        sections: dict[str, Callable[[], None]] = {
            "drill": bench.measure_drill,
            "commands": bench.measure_commands,
            "small": bench.measure_small_input,
            "cliffs": bench.measure_worst_cases,
        }
        for name in sys.argv[2:] or sections:
            sections[name]()


if __name__ == "__main__":
    main()
