"""The HTML report, in a real browser. With ZONAL_SCREENSHOT=PATH, it also saves the README's screenshot."""

import os
import pathlib
import shutil
import unittest

from report_browser import Browser
from report_support import (
    DOWN,
    ESCAPED_NAMES,
    HEALTHY,
    HOSTILE_CLUSTER,
    NODES,
    SOURCE_DIRECTORY,
    STUCK,
    ReportTestCase,
    make_deployment,
    make_node,
    make_service,
    require_package,
)


class Page(ReportTestCase):
    @classmethod
    def setUpClass(cls):
        require_package(shutil.which("chromium"), "chromium")
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open_report(self, *arguments, status=1, **browser_options):
        self.page = self.directory / "report.html"
        self.page.write_text(self.run_drill("-o", "html", *arguments, status=status))
        self.browser.open_page(self.page, **browser_options)

    def open_shop_report(self, *arguments, **browser_options):
        self.write_manifests(*NODES, HEALTHY, STUCK, DOWN, make_service("web", trafficDistribution="PreferClose"))
        self.open_report(*arguments, **browser_options)

    def tearDown(self):
        self.assertEqual(self.browser.get_errors(), [])
        requests = {each["request"]["url"] for each in self.browser.get_events("Network.requestWillBeSent")}
        self.assertEqual(requests - {"data:,"}, {self.page.as_uri()})

    def get_text(self, selector):
        return self.browser.get_texts(selector)[0]

    def get_row_titles(self):
        return self.browser.evaluate("[...document.querySelectorAll('#map tbody th')].map((cell) => cell.title)")

    def test_shows_drill_results(self):
        self.open_shop_report()
        self.assertIn("2 of 3 workloads do not survive", self.get_text("h1"))
        self.assertEqual(
            self.get_row_titles(), [f"Deployment/shop/{name}" for name in ("cart", "web", "api")] + ["Service/shop/web"]
        )
        self.assertEqual(self.browser.get_texts("#map tbody tr:nth-child(2) td"), ["stuck", "recovers"] * 3)
        self.assertRegex(self.get_text("#map tbody td"), r"down \d+/20 runs")
        self.assertIn("all Services", self.get_text("#traffic h2"))

        self.browser.press_keys("/")
        self.browser.type_text("maxskew")
        self.assertEqual(self.get_row_titles(), ["Deployment/shop/web"])
        self.assertIn("6 ready before, 4 at worst, 4 at the end", self.get_text("#detail"))
        self.assertIn("in.yaml:9", self.get_text("#detail"))
        self.assertEqual(
            self.browser.get_texts("#traffic td"), ["33%", "0%", "0%", "0%", "33%", "0%", "0%", "0%", "33%"]
        )
        self.assertEqual(self.browser.get_texts("#capacity tbody td:nth-of-type(2)"), ["1", "0", "1", "1", "1", "1"])
        # The solid line ends a third below the dashed one, which recovers.
        end_y = self.browser.evaluate(
            "[...document.querySelectorAll('.timeline')].map((p) => p.getPointAtLength(1e6).y)"
        )
        zero_y = self.browser.evaluate("document.querySelector('.grid').y1.baseVal.value")
        self.assertAlmostEqual((zero_y - end_y[1]) / (zero_y - end_y[0]), 4 / 6, places=3)

    def test_keyboard_navigation(self):
        self.open_shop_report()
        self.browser.press_keys("Tab", "Tab", "Tab", "Tab", "Enter")  # The theme, All, down, stuck.
        self.assertEqual(self.get_row_titles(), ["Deployment/shop/web"])
        self.browser.press_keys("/", "Enter", "ArrowRight")
        self.assertEqual(self.browser.get_texts("#map td:focus"), ["recovers"])
        self.assertIn("zone a, deleted", self.get_text("#detail"))
        self.browser.press_keys("Enter")
        self.assertEqual(self.browser.get_texts("#map td:focus"), ["stuck"])
        self.browser.press_keys("/")
        self.browser.type_text("no such thing")
        self.browser.press_keys("Enter")
        self.assertEqual(self.get_row_titles(), [])

    def test_follows_colour_scheme_and_fits_narrow_viewport(self):
        def is_dark():
            colour = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
            return int(colour[4:].split(",")[0]) < 128

        self.open_shop_report(scheme="dark", width=390)
        self.assertTrue(is_dark())
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 390)
        self.browser.press_keys("Tab", "Enter")
        self.assertFalse(is_dark())
        self.browser.open_page(self.page, scheme="light")
        self.assertFalse(is_dark())

    def test_names_are_escaped(self):
        self.write_manifests(*HOSTILE_CLUSTER)
        self.open_report()
        self.assertCountEqual(
            self.get_row_titles()[: len(ESCAPED_NAMES)], [f"Deployment/shop/{name}" for name in ESCAPED_NAMES]
        )
        self.assertCountEqual(self.browser.get_texts("#capacity tbody th"), ESCAPED_NAMES)
        self.assertCountEqual(self.browser.get_texts("#traffic tbody th"), ESCAPED_NAMES)
        self.browser.press_keys("/", "Enter", *["ArrowDown", "Enter"] * 2 * len(ESCAPED_NAMES))
        self.assertEqual(
            self.browser.evaluate("[window.broken, document.querySelectorAll('img, b, a').length]"), [None, 0]
        )

    def test_findings_that_belong_to_no_scenario(self):
        self.write_manifests(*NODES, make_deployment("gpu", 2, nodeSelector={"gpu": "yes"}))
        self.open_report()
        self.assertIn("undeployable 0 of 2 ready", self.get_text("#detail"))
        self.write_manifests(*NODES)
        self.open_report(status=0)
        self.assertIn("no workload", self.get_text("h1"))

    def test_dom_size_is_bounded_with_7000_workloads(self):
        nodes = [make_node(f"node-{i}", "abc"[i % 3]) for i in range(300)]
        self.write_manifests(*nodes, *(make_deployment(f"app-{i:04}", 1) for i in range(7000)))
        for arguments in ([], ["--each-node"]):
            self.open_report("--runs", "1", *arguments)
            self.assertLess(self.browser.evaluate("document.querySelectorAll('*').length"), 1000)
            self.browser.press_keys("/", "Enter", "End", "Enter")
            self.assertIn("down Deployment/shop/app-6999", self.get_text("#detail"))
            self.browser.press_keys("/")
            self.browser.type_text("APP-123")
            self.assertEqual(len(self.get_row_titles()), 10)

    def test_the_example(self):
        self.page = self.directory / "report.html"
        shutil.copytree(SOURCE_DIRECTORY / "examples", self.directory / "examples")
        self.page.write_text(self.run_zonal("drill", "-f", "examples/shop.yaml", "-o", "html", status=1))
        self.browser.open_page(self.page, height=805)
        self.browser.press_keys("/", "Enter", "ArrowDown", "Enter")
        self.assertRegex(self.get_text("#detail .fix"), r"zonal fix: .* passed \d+ runs")
        if path := os.environ.get("ZONAL_SCREENSHOT"):
            self.browser.save_screenshot(pathlib.Path(path))


if __name__ == "__main__":
    unittest.main()
