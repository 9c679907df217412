"""Makes the header `Hookgate-Context` from files and variables. It starts no program.

The relay runs this file by itself before each prompt, so it imports little, and nothing of ours.
"""

# Importing pathlib would take longer than all the reading.
# ruff: noqa: PTH100, PTH111, PTH113, PTH118, PTH120, PTH123

from __future__ import annotations

import json
import os
import re
import sys

#: Proxies refuse a header of 8 KiB, and the event would be lost with it.
HEADER_LIMIT = 7000
FILE_LIMIT = 4 * 1024 * 1024
REMOTE_LIMIT = 20
_SCHEME = re.compile(r"(?:[\w+.-]+::)?[\w+.-]+://")
_HOST_AND_PORT = re.compile(r"(?:\[[^]]*\]|[^:]*)(?::\d*)?")
_SECTION = re.compile(r'\[([^]\s"]+)\s*(?:"((?:[^"\\]|\\.)*)")?\s*\](.*)')
_PIECE = re.compile(r'\\.|["#;]|[^\\"#;]+')
_KUBE_CONTEXT = re.compile(r"""\ncurrent-context *:[ \t]*("[^"\n]*"|'[^'\n]*'|[^\s#]\S*)""")


def header_for(body: bytes) -> str:
    """The header's value for this event. What cannot be read is left out, and so is not cleared."""
    found: dict[str, object] = {}
    folder = _folder(body)
    for read in (_repository, _kubernetes, _aws, _gcloud, _terraform):
        try:
            found.update(read(folder))
        except Exception:  # no fault here may cost the event
            continue
    while len(header := _encoded(found)) > HEADER_LIMIT:
        longest = max(found, key=lambda key: len(json.dumps(found[key])))
        if isinstance(remotes := found[longest], dict) and len(remotes) > 1:
            remotes.popitem()
        else:
            del found[longest]
    return header


def without_credentials(url: str) -> str:
    """A token can stand as the user's name or in the query, so both go. The name `git` stays."""
    scheme = match[0] if (match := _SCHEME.match(url)) else ""
    rest = url[len(scheme) :]
    authority = rest.partition("/")[0]
    if not scheme and (":" not in authority or rest[1:3] == ":\\"):  # a folder
        return url
    # What follows a colon is a port, or else the start of a password that has a slash in it.
    open_ended = scheme and not _HOST_AND_PORT.fullmatch(authority.rpartition("@")[2])
    end = (rest if open_ended else authority).rfind("@") + 1
    user = "git@" if rest[:end] == "git@" else ""
    return scheme + user + rest[end:].partition("?")[0].partition("#")[0]


def _encoded(found: dict[str, object]) -> str:
    text = json.dumps(found, separators=(",", ":"))
    return "".join(c if c.isalnum() or c in "-._/:" else f"%{ord(c):02X}" for c in text)


def _folder(body: bytes) -> str:
    """Where the agent works. Cursor starts its hooks elsewhere, and gives no `cwd`."""
    try:
        event = json.loads(body)
        folder: str = (
            event.get("cwd") or (event.get("workspaceRoots") or event["workspace_roots"])[0]
        )
        return re.sub(r"^/(?=[A-Za-z]:)", "", folder)  # Cursor writes /c:/work
    except Exception:
        return "."


def _text(*parts: str) -> str:
    """Empty unless it is a plain file: opening a pipe would wait for its writer."""
    if not os.path.isfile(path := os.path.join(*parts)):
        return ""
    with open(path, "rb") as file:
        data = file.read(FILE_LIMIT)
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, "replace").replace("\r\n", "\n").strip()


def _variable(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~"), *parts)


def _repository(folder: str) -> dict[str, object]:
    root, git = _checkout(os.path.realpath(folder))
    if not root:
        return {"branch": "", "remotes": {}, "repository_root": ""}
    if os.path.realpath(as_named := _checkout(os.path.abspath(folder))[0] or root) == root:
        root = as_named  # through the same links as the agent's own paths
    branch = _text(git, "HEAD").partition("refs/heads/")[2]
    return {
        "branch": "" if branch == ".invalid" else branch,  # a reftable keeps HEAD elsewhere
        "remotes": _remotes(os.path.join(git, _text(git, "commondir"), "config")),
        "repository_root": root,
    }


def _checkout(folder: str) -> tuple[str, str]:
    """Its root and git's own folder, which a worktree or a submodule names in a file."""
    while True:
        named = _text(folder, ".git").partition("gitdir:")[2].strip()
        git = os.path.join(folder, named or ".git")
        if named or os.path.isfile(os.path.join(git, "HEAD")):
            return folder, git
        if folder == (folder := os.path.dirname(folder)):
            return "", ""


def _remotes(config: str) -> dict[str, str]:
    xdg = os.path.join(_variable("XDG_CONFIG_HOME") or _home(".config"), "git", "config")
    users = [named] if (named := _variable("GIT_CONFIG_GLOBAL")) else [xdg, _home(".gitconfig")]
    urls: dict[str, str] = {}
    aliases = {"": ""}
    for path in (*users, config):
        for section, name, key, value in _settings(path):
            if (section, key) == ("remote", "url") and value:
                urls.setdefault(name, value)
            elif (section, key) == ("url", "insteadof") and value:
                aliases[value] = name
    remotes = {}
    for name in sorted(urls, key=lambda name: name != "origin")[:REMOTE_LIMIT]:
        alias = max(filter(urls[name].startswith, aliases), key=len)
        # Rewriting a whole URL picks a mirror or a way to sign in, not another repository.
        url = urls[name] if "." in alias else aliases[alias] + urls[name][len(alias) :]
        # This kind of remote is a command line, with whatever secrets that needs.
        remotes[name] = "ext::" if url.startswith("ext::") else without_credentials(url)
    return remotes


def _settings(path: str, depth: int = 0) -> list[tuple[str, str, str, str]]:
    """Each section, subsection, key and value of a file in git's format, or in gcloud's."""
    found = []
    section = name = ""
    for line in map(str.strip, _text(path).replace("\\\n", "").split("\n")):
        if head := _SECTION.match(line):
            section, _, dotted = head[1].lower().partition(".")
            name = _value(f'"{head[2]}"') if head[2] else dotted
        key, _, value = (head[3] if head else line).partition("=")
        key, value = key.strip().lower(), _value(value)
        if (section, key) == ("include", "path") and depth < 2:
            included = os.path.join(os.path.dirname(path), os.path.expanduser(value))
            found += _settings(included, depth + 1)
        found.append((section, name, key, value))
    return found


def _value(text: str) -> str:
    value, quoted = "", False
    for piece in _PIECE.findall(text):
        if piece == '"':
            quoted = not quoted
        elif piece in "#;" and not quoted:
            break
        else:
            value += piece.removeprefix("\\")
    return value.strip()


def _kubernetes(folder: str) -> dict[str, object]:
    """Of several files, the first that names a context counts."""
    name = ""
    for path in (_variable("KUBECONFIG") or _home(".kube", "config")).split(os.pathsep):
        text = _text(folder, os.path.expanduser(path))
        if text.startswith("{"):
            name = json.loads(text).get("current-context") or ""
        elif (match := _KUBE_CONTEXT.search("\n" + text)) and match[1] not in ("null", "~"):
            name = match[1].strip("\"'")
        if name:
            break
    return {"kube_context": name}


def _aws(folder: str) -> dict[str, object]:
    return {"aws_profile": _variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_VAULT")}


def _gcloud(folder: str) -> dict[str, object]:
    if project := _variable("CLOUDSDK_CORE_PROJECT"):
        return {"gcp_project": project}
    usual = os.path.join((os.name == "nt" and _variable("APPDATA")) or _home(".config"), "gcloud")
    own = _variable("CLOUDSDK_CONFIG") or usual
    active = _variable("CLOUDSDK_ACTIVE_CONFIG_NAME") or _text(own, "active_config") or "default"
    settings = _settings(os.path.join(own, "configurations", f"config_{active}"))
    project = {setting[:3]: setting[3] for setting in settings}.get(("core", "", "project"), "")
    return {"gcp_project": project or _variable("GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT")}


def _terraform(folder: str) -> dict[str, object]:
    data = _variable("TF_DATA_DIR") or ".terraform"
    workspace = _variable("TF_WORKSPACE") or _text(folder, data, "environment")
    return {"terraform_workspace": workspace}


if __name__ == "__main__":
    import signal

    signal.alarm(2)  # a network disk that hangs must not hold the event until its hook times out
    print(header_for(sys.stdin.buffer.read()))
