"""Gets a hook token through the browser, with a device code."""

from __future__ import annotations

import os
import sys
import time
import webbrowser

from . import ConnectError, service
from .connection import Connection


def sign_in(to: Connection, org: str, *, open_browser: bool) -> str:
    asked = {"host": to.host[:80] or "unnamed", "org": org}
    started = service.ask(to, "POST", "/api/v1/device-codes", asked)
    page = f"{to.url}/device?code={started['user_code']}"
    print(f"To sign in, open {page}", file=sys.stderr)
    print(f"and check that it shows {started['user_code']}. Waiting...", file=sys.stderr)
    # Without a desktop Python would start a text browser, and wait for it to end.
    desktop = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if open_browser and desktop and sys.stderr.isatty():
        webbrowser.open(page)

    deadline = time.monotonic() + started["expires_in"]
    claim = {"device_code": started["device_code"]}
    while time.monotonic() < deadline:
        time.sleep(started["interval"])
        try:
            answer = service.ask(to, "POST", "/api/v1/device-codes/claim", claim)
        except service.Unreachable:
            continue  # signing in can mean joining a VPN
        if answer["state"] == "approved":
            return str(answer["token"])
        if answer["state"] == "refused":
            raise ConnectError("The sign-in was refused in the browser.")
        if answer["state"] == "expired":
            break
    raise ConnectError("The code expired before it was approved. Run this again.")
