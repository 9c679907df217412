"""The real settings, on a throwaway data folder and whichever backend the run is for."""

import atexit
import os
import shutil
import tempfile

from tests.support.programs import free_port

for name in [name for name in os.environ if name.startswith("HOOKGATE_")]:
    if not name.startswith("HOOKGATE_TEST_"):
        del os.environ[name]

BACKEND = os.environ.get("HOOKGATE_TEST_BACKEND") or "embedded"
assert BACKEND in ("embedded", "postgres"), "HOOKGATE_TEST_BACKEND is embedded or postgres"
POSTGRES_PORT = free_port()

folder = os.environ["HOOKGATE_DATA_DIR"] = tempfile.mkdtemp(prefix="hookgate-test-")
atexit.register(shutil.rmtree, folder, ignore_errors=True)
if BACKEND == "postgres":
    os.environ["HOOKGATE_DATABASE_URL"] = (
        f"postgresql://hookgate@127.0.0.1:{POSTGRES_PORT}/postgres"
    )

from deploy.settings import *  # noqa: E402, F403
from deploy.settings import DATABASES, INSTALLED_APPS  # noqa: E402

if BACKEND == "embedded":  # a file, since the gate's threads have connections of their own
    DATABASES["default"]["TEST"] = {"NAME": f"{folder}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
INSTALLED_APPS.append("tests.audit.flushing")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
HOOKGATE_SLACK_API_URL = ""  # nothing is sent, unless a test names its stand-in
