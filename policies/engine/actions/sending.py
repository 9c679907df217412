"""Secrets and production data that were first put into a file, and are now sent with it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from policies.engine.actions import vocabulary as words
from policies.engine.actions.knowledge import Knowledge
from policies.engine.actions.staging import SECRET_NAME, staged_by
from policies.engine.actions.targets import Signs
from policies.engine.effects import (
    UNKNOWN,
    Access,
    Action,
    ActionEffect,
    Basis,
    Command,
    Effects,
    Target,
)
from policies.engine.history import Holds
from policies.engine.paths import within

_MOST = 50
_NAMES_FILE = re.compile(r"[./~][^\s:]{0,500}|[^\s:@]{1,500}\.\w{1,8}")
_SENDS = (words.SENDS | words.SHARES | {"attach", "comment", "mail", "email", "gist"}) - {"scan"}
#: These put a folder on the web, and need no verb for it.
_PUBLISHERS = frozenset(("gh-pages", "ghp-import", "surge", "ngh", "angular-cli-ghpages"))
#: Where a secret belongs, and where data is only loaded or kept safe.
_KEEPS_SECRETS = words.SECRETS | {"env", "vault", "kv", "config", "login", "auth", "ssm", "sops"}
_KEEPS_DATA = re.compile(r"(?i)backup|\.(?:internal|corp|lan)\b|restore|\b(?:10|192\.168)\.\d")
_SAID = {Holds.SECRET: "a secret", Holds.DATA: "data from production"}


class _Sender(NamedTuple):
    command: Command | None
    #: The words that say where to.
    said: list[str]
    files: list[str]
    #: What may be a folder, which is sent with all that it holds.
    folders: list[str]


def sends_of_staged(
    effects: Effects, actions: Sequence[ActionEffect], knowledge: Knowledge
) -> list[ActionEffect]:
    """An action for each command or MCP call that hands such a file on."""
    known = effects.history.files
    knowledge.spend(len(known) // 4)
    staged = {
        path: holds
        for path, file in known.items()
        if (holds := file.holds or (file.sources and _copy_of_secret(path, file.sources)))
    }
    if len(effects.commands) > 1 and (actions or staged):
        staged |= staged_by(effects, lambda: actions, known)
    if not staged:
        return []
    found = []
    for sender in _senders(effects):
        knowledge.spend(20 + len(staged) * (len(sender.files) + len(sender.folders)))
        # A project that is deployed whole is sent without what its tools ignore.
        folders = [each for each in sender.folders if not within(effects.place.workspace, each)]
        for path, holds in staged.items():
            sent = any(within(file, path) for file in sender.files)
            if (sent or any(within(path, folder) for folder in folders)) and _leaves(
                sender, path, holds, knowledge
            ):
                found.append(
                    _action(sender.command, path.removeprefix(effects.place.workspace + "/"), holds)
                )
                break
    return found


def _action(command: Command | None, name: str, holds: Holds) -> ActionEffect:
    text = f"{name}, which holds {_SAID[holds]}" + (f", in {command.text}" if command else "")
    return ActionEffect(Action.SEND, Target.UNKNOWN, Basis.CATALOGUE, text, "", command)


def _copy_of_secret(path: str, sources: tuple[str, ...]) -> Holds | None:
    """A copy under a name that says what it is gets judged by that name."""
    hidden = any(map(SECRET_NAME.search, sources)) and not SECRET_NAME.search(path)
    return Holds.SECRET if hidden else None


def _senders(effects: Effects) -> Iterator[_Sender]:
    uploading = [host for host in effects.hosts[:_MOST] if host.uploads]
    for host in uploading:
        where = [word for word in host.command.args[:_MOST] if ":" in word] if host.command else []
        yield _Sender(host.command, [host.host, *where], list(host.uploads[:_MOST]), [])
    understood = {host.command for host in uploading}
    reads = [effect for effect in effects.paths[:_MOST] if effect.access is Access.READ]
    for command in effects.commands[:_MOST]:
        if command not in understood and _may_send(command):
            given = [word.rpartition("=")[2].lstrip("@") for word in command.words[1:_MOST]]
            place = effects.place.at(command.cwd)
            paths = [place.resolve(word) for word in given if word[:1] not in ("", "-")]
            paths += [effect.path for effect in reads if effect.command is command]
            yield _Sender(command, [command.program, *given], paths, paths)
    if effects.mcp and _says_send(effects.mcp[1:]) and "file" not in effects.mcp[0].lower():
        texts = [
            each for each in islice(effects.arguments.values(), _MOST) if isinstance(each, str)
        ]
        paths = [effects.place.resolve(text) for text in texts if 0 < len(text) < 500]
        paths += [effect.path for effect in reads]
        yield _Sender(None, list(effects.mcp), paths, paths)


def _may_send(command: Command) -> bool:
    program = command.program
    if command.wrapper or command.remote or program in words.EVERYDAY_READERS:
        return False
    if program in words.EVERYDAY_WRITERS:
        return program == "git" and command.args[:1] == ("add",)
    if program in _PUBLISHERS:
        return True
    return program not in ("docker", "podman") and _says_send((program, *command.args[:3]))


def _says_send(given: Sequence[str]) -> bool:
    methods = [each.rpartition(".")[2] for each in given]  # as in `files.create`
    return not _SENDS.isdisjoint([*_bare_words(given), *methods])


def _bare_words(given: Sequence[str]) -> list[str]:
    return words.split(
        " ".join(each[:100] for each in given if "/" not in each and "." not in each)
    )


def _leaves(sender: _Sender, path: str, holds: Holds, knowledge: Knowledge) -> bool:
    if sender.command and {"--dry-run", "--dryrun", "--help"} & sender.command.flags.keys():
        return False
    # The file's own name says where its contents came from, and not where they go.
    name = posixpath.basename(path)
    said = [
        word[:300].removesuffix(f"/{name}")
        for word in sender.said
        if word != name and not word.startswith(("/", "."))
    ]
    signs = Signs()
    signs.read(said, knowledge)
    if signs.local and not signs.remote_host:
        return False
    if holds is Holds.SECRET:
        return _KEEPS_SECRETS.isdisjoint(_bare_words(said[:4]))
    public = not words.PUBLIC.isdisjoint(words.split(" ".join(said)))
    return public or not (signs.production or _KEEPS_DATA.search(" ".join(said)))


def sends_only_generated(command: Command, effects: Effects) -> bool:
    """Whether it hands on files, and the session has generated every one of them."""
    files = effects.history.files
    if not files or "-" in command.args or UNKNOWN in command.text or len(command.words) > _MOST:
        return False
    uploads = [
        path for host in effects.hosts[:_MOST] if host.command is command for path in host.uploads
    ]
    if not (uploads or _may_send(command)):
        return False
    place = effects.place.at(command.cwd)
    given = [word.rpartition("=")[2].lstrip("@") for word in command.words[1:]]
    named = [place.resolve(word) for word in given if _NAMES_FILE.fullmatch(word)]
    sent = uploads or named
    writes = any(each.access is Access.WRITE for each in effects.paths[:_MOST])
    return (
        bool(sent) and not writes and all(path in files and files[path].generated for path in sent)
    )
