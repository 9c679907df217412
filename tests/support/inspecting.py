"""Checks pages in a browser: axe in light and dark, the console, and the layout at two widths."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from axe_playwright_python.base import AXE_SCRIPT
from django.urls import resolve

from tests.support.browsers import DESKTOP, PHONE, complaints_of, expect

CHECKS = Path(__file__).with_suffix(".js").read_text()
DOWNLOADS = re.compile(r"/export\.|/connect/")
PICTURES = os.environ.get("HOOKGATE_TEST_SCREENSHOTS")


class Inspector:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.faults, self.routes, self.count = [], set(), 0
        self.complaints = complaints_of(page)
        self.devtools = page.context.new_cdp_session(page)
        page.add_init_script(f"{AXE_SCRIPT}\n;{CHECKS}")

    def open(self, path, status=200):
        return self._check(self.page.goto(self.url + path), status)

    def submit(self, button, status=200, **fields):
        for name, value in fields.items():
            self.page.locator(f"[name={name}]").fill(value)
        with self.page.expect_navigation() as arrival:
            self.page.get_by_role("main").get_by_role("button", name=button, exact=True).click()
        self._check(arrival.value, status)

    def crawl(self, path, within):
        """Follows links from there, to one page of each route."""
        if (route := resolve(urlsplit(path).path).route) not in self.routes:
            self.routes.add(route)
            for link in self.open(path):
                if link.startswith(within) and not DOWNLOADS.search(link):
                    self.crawl(link, within)

    def _check(self, response, status):
        """Notes the page's faults, and gives its links."""
        page = self.page
        assert response.status == status, page.url
        expect(page.locator(".htmx-request")).to_have_count(0)
        self.count += 1
        links, found = page.evaluate("checks.links()"), []
        for name, size in (("phone", PHONE), ("desktop", DESKTOP)):
            self._resize(size)
            self._picture(name)
            found += page.evaluate("checks.layout()")
        page.emulate_media(color_scheme="dark")
        self._picture("dark")
        page.evaluate("checks.thinAndUnfold()")
        found += [f"in the dark, {one}" for one in page.evaluate("checks.axe('color-contrast')")]
        page.emulate_media(color_scheme="light")
        found += page.evaluate("checks.axe()")
        found += [one for one in self.complaints if f"a status of {status}" not in one]
        self.complaints.clear()
        self.faults += [f"{urlsplit(page.url).path}: {one}" for one in found]
        return links

    def _resize(self, size):
        if PICTURES:
            self.page.set_viewport_size(size)
        else:  # the layout changes, but no window is drawn again
            plain = {"deviceScaleFactor": 1, "mobile": False, "dontSetVisibleSize": True}
            self.devtools.send("Emulation.setDeviceMetricsOverride", size | plain)
        assert self.page.evaluate("innerWidth") == size["width"]

    def _picture(self, way):
        if PICTURES:
            title = re.sub(r"\W+", "-", self.page.title())[:40]
            path = Path(PICTURES, way, f"{self.count:03}-{title}.png")
            self.page.screenshot(path=path, full_page=True)
