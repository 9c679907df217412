"""The repository and branch that a code host's client or MCP server is told to work on."""

import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote

from policies.engine.checkouts import repo_name
from policies.engine.effects import Command, Effects
from policies.engine.sites.pushes import branch_name, known
from policies.engine.sites.site import Site

#: Each client's usual host, and its variables for another host and for a repository.
CLIENTS = {
    "gh": ("github.com", "GH_HOST", "GH_REPO"),
    "glab": ("gitlab.com", "GITLAB_HOST", "GITLAB_REPO"),
}
_SERVERS = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}
_OWNERS = ("owner", "org", "workspace", "namespace")
_NAMES = ("repo", "repository", "repo_name", "repo_slug", "project_id", "project_path", "project")
_BRANCHES = ("branch", "branch_name", "ref", "base", "target_branch")
_ENDPOINT = re.compile(r"(?:https://[^/]+(?:/api/v3)?)?/?repos/([^/]+/[^/?]+)(.*)", re.S)
_REF = re.compile(r"/git/refs?/heads/([^?]+)|/branches/([^?]+?)(?:/protection.*|/rename)?\Z", re.S)
_PAGE = re.compile(r"(https?://[^/]+/.+?)(?:/-)?/(?:pull|issues|merge_requests)/\d")
_LONGEST = 1024


def of_command(site: Site, command: Command) -> Site:
    usual, host_variable, repo_variable = CLIENTS[command.program]
    host = "".join(command.flags.get("--hostname", ())[-1:]) or command.env.get(host_variable)
    named = "".join(command.flags.get("--repo", ())[-1:]) or command.env.get(repo_variable, "")
    noun, verb, operand, *_ = (*(arg[:_LONGEST] for arg in command.args[:3]), "", "", "")
    if noun == "api" and (endpoint := _ENDPOINT.match(verb)):
        if endpoint[1] not in ("{owner}/{repo}", ":owner/:repo"):
            named = endpoint[1]
        if ref := _REF.match(endpoint[2]):
            name = unquote(ref[1] or ref[2])
            site = site if name == "{branch}" else replace(site, branches=(known(name),))
    elif noun == "repo" and operand and verb != "rename" and verb != "deploy-key":
        named = operand
    elif page := _PAGE.match(operand):
        named = page[1]
    return replace(site, repos=(_full_name(named, host or usual),)) if named else site


def of_mcp(effects: Effects) -> Site | None:
    """None unless the call names a repository on a code host."""
    server, given = "/".join(effects.mcp or ()).lower(), effects.arguments
    host = next((host for name, host in _SERVERS.items() if name in server), "")
    owner, name = _first(given, _OWNERS), _first(given, _NAMES)
    if not name or not (host or ("owner" in given and "repo" in given) or repo_name(name)):
        return None
    name = unquote(name if "/" in name or not owner else f"{owner}/{name}")
    repo = _full_name(name, host or _SERVERS["github"])
    return Site(effects.place.cwd, (branch_name(_first(given, _BRANCHES)),), (repo,))


def _first(given: Mapping[str, object], names: tuple[str, ...]) -> str:
    values = (given.get(name) for name in names)
    return next((value[:_LONGEST] for value in values if value and isinstance(value, str)), "")


def _full_name(name: str, host: str) -> str:
    """From a URL, `host/owner/name` or `owner/name`."""
    if ":" in name or "/" not in name:
        return repo_name(name)
    has_host = name.count("/") > 1 and "." in name.partition("/")[0]
    return repo_name(f"https://{name}" if has_host else f"https://{host.split('//')[-1]}/{name}")
