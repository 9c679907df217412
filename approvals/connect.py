"""Points a coding agent's hooks at Hookgate.

It uses the standard library alone, so that it runs on a laptop without the server's packages.
"""

import argparse
import ipaddress
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

ROUTE = "/v1/hooks/claude"
#: Claude Code's events that reach an http hook and are worth a record, with timeouts in seconds.
EVENTS = {
    "PreToolUse": 600,  # a call can be held for a person, and a hook that times out is a yes
    "PostToolUse": 30,
    "PostToolUseFailure": 30,
    "UserPromptSubmit": 10,
    "Stop": 10,
    "SubagentStart": 10,
    "SubagentStop": 10,
    "PreCompact": 10,
    "PostCompact": 10,
    "SessionEnd": 2,
}


class ConnectError(Exception):
    pass


def claude_settings(url: str, token: str, *, fail_closed: bool = False) -> dict[str, Any]:
    hooks = {}
    for event, timeout in EVENTS.items():
        hook = {
            "type": "http",
            "url": url + ROUTE,
            "headers": {
                "Authorization": "Bearer $HOOKGATE_TOKEN",
                "Hookgate-Timeout": str(timeout),
            },
            "allowedEnvVars": ["HOOKGATE_TOKEN"],
            "timeout": timeout,
        }
        if fail_closed and event == "PreToolUse":
            hook["onFailure"] = "block"
        hooks[event] = [{"hooks": [hook]}]
    return {"env": {"HOOKGATE_TOKEN": token}, "hooks": hooks}


def merge(existing: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """Keep everything that is there, except the hooks of an earlier run."""
    hooks = dict(existing.get("hooks", {}))
    for event, added in ours["hooks"].items():
        kept = []
        for group in hooks.get(event, []):
            others = [hook for hook in group["hooks"] if not hook.get("url", "").endswith(ROUTE)]
            if others:
                kept.append({**group, "hooks": others})
        hooks[event] = kept + added
    return {**existing, "env": {**existing.get("env", {}), **ours["env"]}, "hooks": hooks}


def install(path: Path, ours: dict[str, Any]) -> str:
    """Merge the settings into the file, and say what was done."""
    path = path.resolve()  # a settings file is often a link into someone's dotfiles
    before = path.read_bytes() if path.exists() else b""
    try:
        existing = json.loads(before) if before.strip() else {}
        merged = merge(existing, ours)
    except ValueError as error:
        raise ConnectError(f"{path} is not valid JSON ({error}). It was left as it is.") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise ConnectError(f"{path} is not shaped like settings. It was left as it is.") from error
    if merged == existing:
        return f"{path} already has these hooks."
    backup = path.with_name(path.name + ".before-hookgate")
    if before and not backup.exists():
        _write_private(backup, before)
    _write_private(path, json.dumps(merged, indent=2, ensure_ascii=False).encode() + b"\n")
    kept = f" The earlier file is {backup.name}." if before else ""
    return f"Wrote the hooks to {path}.{kept} Start a new Claude Code session to use them."


def _write_private(path: Path, data: bytes) -> None:
    """Replace the file in one step, readable by its owner alone, since it holds the token."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)


def service_url(typed: str) -> str:
    url = typed.strip().rstrip("/").removesuffix(ROUTE)
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and not (parts.query or parts.fragment or parts.username)
    except ValueError as error:
        raise ConnectError(f"--url is not an address: {error}") from error
    if parts.scheme not in ("http", "https") or not parts.hostname or not plain:
        raise ConnectError("--url must be the service's address, like https://hookgate.example.com")
    try:
        address = ipaddress.ip_address(parts.hostname)
    except ValueError:
        return url
    if not (address.is_global or address.is_loopback):
        raise ConnectError(
            "Claude Code sends no http hook to a private address, and would run unguarded."
            " Use a loopback or a public address."
        )
    return url


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=["claude"], type=str.lower)
    parser.add_argument("--url", default=os.environ.get("HOOKGATE_URL"), help="the service")
    parser.add_argument("--print", action="store_true", help="print the settings, write nothing")
    parser.add_argument(
        "--fail-closed", action="store_true", help="block tools while the service is unreachable"
    )


def connect(options: argparse.Namespace) -> str:
    if not options.url:
        raise ConnectError("Give the service's address with --url.")
    url = service_url(options.url)
    token = os.environ.get("HOOKGATE_TOKEN", "").strip()
    if not token.startswith("hgh_"):
        raise ConnectError(
            f"Set HOOKGATE_TOKEN to a hook token (hgh_…). Make one under Tokens at {url}."
        )
    settings = claude_settings(url, token, fail_closed=options.fail_closed)
    if options.print:
        return json.dumps(settings, indent=2)
    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    return install(folder / "settings.json", settings)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hookgate connect", description=__doc__.splitlines()[0])
    add_arguments(parser)
    try:
        print(connect(parser.parse_args(arguments)))
    except (ConnectError, OSError) as error:
        sys.exit(f"hookgate connect: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
