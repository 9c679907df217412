"""What the machine says of itself. Repositories are made by git, so their files are real ones."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest

from approvals.connect import cli, context, home, hooks
from approvals.connect.agents import AGENTS
from policies.engine.history import CONTEXT_KEYS

URL = "https://github.com/acme/shop.git"
NOTHING = dict.fromkeys(CONTEXT_KEYS, "") | {"remotes": {}}
PATH = f"{Path(sys.executable).parent}:/usr/bin:/bin"


def git(folder, *words):
    options = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    subprocess.run(["git", "-C", folder, *options, *words], check=True, capture_output=True)


def put(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def said(folder):
    return json.loads(unquote(context.header_for(json.dumps({"cwd": str(folder)}).encode())))


def standing(folder):
    found = said(folder)
    return found["branch"], found["remotes"], Path(found["repository_root"])


@pytest.fixture
def shop(machine):
    git(machine.home, "init", "-b", "fix/é", shop := machine.home / "shop 100%")
    git(shop, "remote", "add", "origin", URL.replace("//", "//dev:hunter2pw@"))
    return shop


def test_outside_a_repository_every_key_is_sent_empty(machine):
    assert said(machine.home) == NOTHING


def test_a_subfolder_a_link_a_worktree_and_a_submodule(machine, shop):
    origin = {"origin": URL}
    (shop / "a/b").mkdir(parents=True)
    assert standing(shop / "a/b") == ("fix/é", origin, shop)
    (link := machine.home / "link").symlink_to(shop)
    assert standing(link / "a") == ("fix/é", origin, link)
    (inner := machine.home / "inner").symlink_to(shop / "a")
    assert standing(inner) == ("fix/é", origin, shop)

    git(shop, "commit", "--allow-empty", "-m", "first")
    git(shop, "worktree", "add", "-b", "other", tree := machine.home / "tree")
    assert standing(tree) == ("other", origin, tree)
    git(tree, "checkout", "--detach")
    assert standing(tree) == ("", origin, tree)
    git(tree, "-c", "protocol.file.allow=always", "submodule", "add", shop, "lib")
    assert standing(tree / "lib") == ("fix/é", {"origin": str(shop)}, tree / "lib")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(machine, shop, encoding):
    files = {
        shop / ".git/HEAD": "ref: refs/heads/main\n",
        shop / ".git/config": '[Remote "origin"]\n\tURL = "C:\\\\srv\\\\a@b; c.git" # ours\n',
        shop / ".terraform/environment": "live\n",
        machine.home / ".kube/config": "current-context: arn:aws:eks:1:cluster/prod # now\n",
        machine.home / ".config/gcloud/active_config": "work\n",
        machine.home / ".config/gcloud/configurations/config_work": "[core]\nproject = shop-1\n",
    }
    for path, text in files.items():
        put(path, text.replace("\n", "\r\n"), encoding)
    assert said(shop) == {
        "branch": "main",
        "remotes": {"origin": "C:\\srv\\a@b; c.git"},
        "repository_root": str(shop),
        "kube_context": "arn:aws:eks:1:cluster/prod",
        "aws_profile": "",
        "gcp_project": "shop-1",
        "terraform_workspace": "live",
    }


def test_aliases_and_included_files_are_followed_and_bring_no_secret(machine, shop):
    put(machine.home / "more", '[url "https://x:hunter2pw@github.com/"]\ninsteadOf = gh:')
    git(shop, "config", "url.https://mirror.example.com/.insteadOf", "https://github.com/")
    git(shop, "remote", "add", "short", "gh:acme/shop.git")
    git(shop, "remote", "add", "odd", "ext::tunnel --password hunter2pw")
    put(machine.home / ".gitconfig", "[include]\npath = more\npath = .gitconfig")
    assert said(shop)["remotes"] == {"origin": URL, "short": URL, "odd": "ext::"}


def test_variables_come_before_files(machine, shop, monkeypatch):
    put(shop / ".terraform/environment", "file")
    put(machine.home / ".kube/config", "current-context: usual")
    blank = put(shop / "blank", 'users:\n  current-context: inner\ncurrent-context: ""\n')
    listed = [shop / "gone", "", blank, put(shop / "j", '{"current-context": "blue"}'), blank]
    put(shop / "gcloud/configurations/config_b", "[run]\nproject = no\n[core]\nproject=chosen")
    variables = {"KUBECONFIG": os.pathsep.join(map(str, listed)), "AWS_PROFILE": "prod"}
    variables |= {"TF_WORKSPACE": "live", "GOOGLE_CLOUD_PROJECT": "last"}
    variables |= {"CLOUDSDK_CONFIG": str(shop / "gcloud")}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert list(said(shop).values())[3:] == ["blue", "prod", "last", "live"]
    monkeypatch.setenv("CLOUDSDK_ACTIVE_CONFIG_NAME", "b")
    assert said(shop)["gcp_project"] == "chosen"
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", "first")
    assert said(shop)["gcp_project"] == "first"


def test_what_cannot_be_read_is_not_cleared_and_costs_nothing_else(machine, shop):
    put(machine.home / ".kube/config", "{ half a file")
    (shop / ".terraform").mkdir()
    os.mkfifo(shop / ".terraform/environment")
    found = said(shop)
    assert "kube_context" not in found and found["branch"] == "fix/é"


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b'{"cwd": 7}', b"[" * 100_000], ids=len)
def test_without_a_folder_in_the_event_it_reads_its_own(shop, monkeypatch, body):
    monkeypatch.chdir(shop)
    assert json.loads(unquote(context.header_for(body)))["repository_root"] == str(shop)


def test_the_header_stays_small_enough_for_a_proxy(shop, monkeypatch):
    many = "".join(f'[remote "r{n}"]\nurl = /{"é" * 200}\n' for n in range(50))
    put(shop / ".git/config", f'{many}[remote "origin"]\nurl = {URL}')
    monkeypatch.setenv("AWS_PROFILE", "x" * 9000)
    header = context.header_for(json.dumps({"cwd": str(shop)}).encode())
    assert len(header) <= context.HEADER_LIMIT
    assert said(shop)["remotes"]["origin"] == URL and "aws_profile" not in said(shop)


@pytest.mark.parametrize(
    ("name", "windows"), [*((name, False) for name in AGENTS), ("claude", True)]
)
def test_it_goes_with_a_start_and_a_prompt(machine, shop, name, windows):
    machine.connect(name)
    agent = AGENTS[name]
    settings = hooks.settings_for(agent, replace(home.load(name).connection, windows=windows))
    where = {"workspace_roots": [str(shop)]} if name == "cursor" else {"cwd": str(shop)}
    body = json.dumps(where | {"prompt": "é %s \\n $(id)" * 20_000}, ensure_ascii=False).encode()
    for event in (*agent.context_events, agent.stop):
        done = machine.fire(machine.hook(name, event, settings), body, PATH=PATH, context="x")
        assert (done.returncode, done.stderr) == (0, b"") and b"gate.doctor" in done.stdout
    *first, (_, at_stop, _) = machine.server.received
    expected = NOTHING | {"branch": "fix/é", "remotes": {"origin": URL}}
    assert len(first) == len(agent.context_events) and "Hookgate-Context" not in at_stop
    for _, headers, sent in first:
        assert sent == body
        told = json.loads(unquote(headers["Hookgate-Context"]))
        assert told == expected | {"repository_root": str(shop)}


@pytest.mark.parametrize("reader", [None, "print('half'); raise SystemExit('broken')"])
def test_the_prompt_is_sent_even_if_the_reader_fails(machine, reader):
    machine.connect("claude")
    path = machine.home / ".hookgate/claude/context.py"
    path.write_text(reader) if reader else path.unlink()
    done = machine.fire(machine.hook("claude", "UserPromptSubmit"), b'{"prompt": "hi"}', PATH=PATH)
    ((_, headers, sent),) = machine.server.received
    assert (done.returncode, done.stderr, sent) == (0, b"", b'{"prompt": "hi"}')
    assert "Hookgate-Context" not in headers


def test_connecting_again_replaces_a_prompts_http_hook_and_undo_leaves_nothing(machine):
    before = machine.files()
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setattr("approvals.connect.transport.sends_context", lambda *_: False)
        machine.connect("claude")
    assert machine.hook("claude", "UserPromptSubmit")["type"] == "http"
    machine.connect("claude")
    assert machine.hook("claude", "UserPromptSubmit")["type"] == "command"
    assert machine.hook("claude")["type"] == "http"
    cli.main(["undo"])
    assert machine.files() == before
