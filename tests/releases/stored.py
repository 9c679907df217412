"""What `make_release` kept of each release."""

import contextlib
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.programs import eventually
from tests.support.receivers import Receiver

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "tests" / "data" / "releases"
RELEASES = sorted(path.parent for path in FOLDER.glob("*/surface.json"))


def read(path):
    return gzip.decompress(path.read_bytes())


def read_json(path):
    return json.loads(read(path))


def run_surface(checkout, data_folder, *arguments):
    return subprocess.check_output(
        [sys.executable, Path(__file__).with_name("surface.py"), *arguments],
        cwd=checkout,
        env={"PATH": os.environ["PATH"], "HOOKGATE_DATA_DIR": str(data_folder)},
        text=True,
    )


class FixedReceiver(Receiver):
    """On the port that the stored channels, destinations and MCP servers have sealed in them."""

    def server_bind(self):
        self.server_address = ("127.0.0.1", 18471)
        eventually(self._try_to_bind, 300)  # the other backend's run may have it for a while

    def _try_to_bind(self):
        with contextlib.suppress(OSError):
            super().server_bind()
            return True
        return False
