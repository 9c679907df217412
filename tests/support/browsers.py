"""What the tests in a real browser share."""

from playwright.sync_api import Expect

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
#: Without these, Chromium spends much of its time imitating a graphics card.
THRIFTY = ["--disable-gpu", "--disable-software-rasterizer"]
expect = Expect()
expect.set_options(timeout=30_000)


def complaints_of(*pages):
    """A list that fills with script errors, failed loads and breaches of the CSP."""
    complaints = []

    def hear(said):
        if said.type in ("error", "warning"):
            complaints.append(said.text)

    for page in pages:
        page.on("console", hear)
        page.on("pageerror", lambda error: complaints.append(error.message))
    return complaints
