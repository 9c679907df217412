"""Builds the wheel, installs it away from the checkout, and uses it as a new user would.

With an argument, such as a `git+file://` URL, that is installed instead.
"""

import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

ROOT = Path(__file__).resolve().parents[1]
FORBIDDEN = {"event": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push -f"}}


def install(folder: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if len(sys.argv) > 1:
        source = sys.argv[1]
    else:
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, ROOT], check=True)
        source = str(next(folder.glob("*.whl")))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    target = ["--python", str(folder / "venv/bin/python")]
    pinned = ["--no-compile", "-c", str(ROOT / "requirements.txt")]
    subprocess.run([*pip, *target, "install", *pinned, source], check=True)
    return folder / "venv/bin/hookgate"


def use(hookgate: Path, folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [str(hookgate), "serve", "--port", str(port)]
    env = {"HOOKGATE_DATA_DIR": str(folder / "data")}
    with (
        subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as serve,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        try:
            welcome = ""
            for line in serve.stdout:
                welcome += line
                if "curl" in line:
                    break
            token = re.search(r"hgh_[\w-]+", welcome)[0]
            page = http.get(re.search(r"/sign-in/\S+", welcome)[0], follow_redirects=True)
            assert "First steps" in page.text
            assert http.get(re.search(r"/static/\S+\.css", page.text)[0]).status_code == 200
            headers = {"Authorization": f"Bearer {token}"}
            answer = http.post("/v1/hooks/generic", json=FORBIDDEN, headers=headers).json()
            assert "git.force-push" in answer["reason"]
        finally:
            serve.terminate()


with tempfile.TemporaryDirectory() as name:
    use(install(Path(name)), Path(name))
print("The installed package serves its pages, static files and packs.")
