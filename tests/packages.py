"""Installs zonal by every documented method, and runs a drill outside the checkout. `make test-packages` runs it."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
KUBECTL = Path(os.environ["ZONAL_KUBE_BIN"], "kubectl")
ARCHITECTURE = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
CHROOT = ([] if os.geteuid() == 0 else ["unshare", "--map-root-user"]) + ["/usr/sbin/chroot"]

CONSUMER = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 4.4)
project(consumer CXX)
find_package(zonal 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE zonal::input zonal::assess)
""",
    "main.cpp": """#include <iostream>
#include "input/read.h"
#include "assess/drill.h"
int main(int, char** argv) {
  zonal::api::Pool pool;
  zonal::api::Objects objects;
  zonal::input::read_path(argv[1], {}, pool, objects);
  objects.finish();
  zonal::simulate::SimulatedCluster cluster(objects, {});
  std::cout << zonal::assess::run_drill(cluster, {}).outages.size();
}
""",
}


def parse_dependencies(field):
    return [dependency.split()[0] for dependency in field.split(",") if dependency.strip()]


class Packages(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copy(ROOT / "examples/shop.yaml", self.directory)
        self.expected = self.run_drill(BUILD / "zonal")

    def run_command(self, *command, status=0, path=None):
        env = {**os.environ, "KUBECONFIG": "/dev/null", "PATH": f"{path or '/nowhere'}:{os.environ['PATH']}"}
        process = subprocess.run(command, cwd=self.directory, env=env, capture_output=True, text=True)
        self.assertEqual(process.returncode, status, process.stdout[-3000:] + process.stderr[-3000:])
        return process.stdout

    def run_drill(self, *program, path=None):
        return json.loads(self.run_command(*program, "drill", "-f", "shop.yaml", "-o", "json", status=1, path=path))[
            "scenarios"
        ]

    def assert_installed(self, prefix):
        self.assertEqual(self.run_drill(prefix / "bin/zonal"), self.expected)
        for script in [
            "bash-completion/completions/zonal.bash",
            "zsh/vendor-completions/_zonal",
            "fish/vendor_completions.d/zonal.fish",
        ]:
            self.assertIn("zonal __complete", (prefix / "share" / script).read_text())
        self.assertEqual(self.run_drill(KUBECTL, "zonal", path=prefix / "bin"), self.expected)
        self.assertIn("Usage: kubectl zonal", self.run_command(KUBECTL, "zonal", "--help", path=prefix / "bin"))
        self.assertRegex(self.run_command(KUBECTL, "__complete", "zonal", "dri", path=prefix / "bin"), r"^drill\t")

    def create_debian_root(self, packages):
        """Creates a root directory with only the shared libraries of the Debian `packages` and their dependencies."""
        root = self.directory / "debian"
        pending, seen = list(packages), set()
        while pending:
            if (package := pending.pop()) in seen:
                continue
            seen.add(package)
            qualified_name = f"{package}:{ARCHITECTURE}"
            listing = subprocess.run(
                ["dpkg-query", "--listfiles", qualified_name], capture_output=True, text=True
            ).stdout
            if not listing:  # An architecture-independent package, such as tzdata.
                continue
            pending += parse_dependencies(
                self.run_command("dpkg-query", "--show", "--showformat=${Depends}", qualified_name)
            )
            for path in map(Path, listing.splitlines()):
                if ".so" in path.suffixes and path.is_file() and "gconv" not in path.parts:
                    (root / path.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(path, root / path.relative_to("/"))
        shutil.copy(self.directory / "shop.yaml", root)
        return root

    def assert_runs_in(self, root, prefix):
        # Without /proc the loader cannot resolve $ORIGIN by itself.
        program = ["env", f"LD_ORIGIN_PATH={prefix}/bin", *CHROOT, root, f"{prefix}/bin/zonal"]
        self.assertEqual(self.run_drill(*program), self.expected)
        self.run_command(*program, "drill", "-f", "missing.yaml", status=2)
        (root / "broken.json").write_text('{"kind": "Pod", "metadata": {"name": tru}}')
        self.run_command(*program, "drill", "-f", "broken.json", status=2)
        libraries = self.run_command(
            *CHROOT,
            root,
            next(root.glob("lib*/**/ld-linux*")).relative_to(root),
            "--list",
            f"{prefix}/lib/zonal/zonal-monitor.so",
        )
        self.assertNotIn("not found", libraries)

    def test_the_deb_runs_with_only_its_debian_dependencies(self):
        deb = max(BUILD.glob("packages/*.deb"), key=os.path.getmtime)
        root = self.create_debian_root(parse_dependencies(self.run_command("dpkg-deb", "--field", deb, "Depends")))
        self.run_command("dpkg-deb", "--extract", deb, root)
        self.assert_runs_in(root, "/usr")

    def test_the_tarball_runs_with_only_the_documented_debian_libraries(self):
        root = self.create_debian_root(["libstdc++6", "zlib1g", "libssl3", "libbrotli1"])
        (root / "opt").mkdir()
        tarball = max(BUILD.glob("packages/*.tar.gz"), key=os.path.getmtime)
        self.run_command("tar", "-C", root / "opt", "--strip-components=1", "-xf", tarball)
        self.assert_runs_in(root, "/opt")

    def test_the_deb(self):
        deb = max(BUILD.glob("packages/*.deb"), key=os.path.getmtime)
        self.run_command("dpkg-deb", "--extract", deb, "root")
        self.assert_installed(self.directory / "root/usr")
        self.assertIn("libsimdjson", self.run_command("dpkg-deb", "--field", deb, "Depends"))

    def test_the_tarball_bundles_its_libraries(self):
        self.run_command(
            "tar", "--strip-components=1", "-xf", max(BUILD.glob("packages/*.tar.gz"), key=os.path.getmtime)
        )
        self.assert_installed(self.directory)
        self.assertRegex(self.run_command("ldd", "bin/zonal"), rf"libsimdjson\S* => {self.directory}/")

    def test_a_clone_installs_the_program_and_the_cmake_package(self):
        prefix = self.directory / "prefix"
        self.run_command("git", "clone", "--quiet", ROOT.as_uri(), "clone")
        self.assertIn("shop", self.run_command("make", "-C", "clone", "BUILD=build", "demo"))
        self.run_command("make", "-C", "clone", "BUILD=build", "install", f"PREFIX={prefix}")
        shutil.rmtree(self.directory / "clone")
        self.assert_installed(prefix)

        for name, text in CONSUMER.items():
            (self.directory / name).write_text(text)
        self.run_command("cmake", "-S", ".", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.run_command("cmake", "--build", "out")
        self.assertEqual(int(self.run_command("out/consumer", "shop.yaml")), len(self.expected))


if __name__ == "__main__":
    unittest.main()
