"""Local ports that lead to another machine."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from policies.engine.actions.standing import names
from policies.engine.effects import Command

#: In place of a port that the command does not give.
SOME_PORT = "?"
_USUAL_PORTS = {"postgres": "5432", "mysql": "3306", "redis": "6379", "mongo": "27017"}
_FORWARD = re.compile(r"(?:[\w.]+:)?(\d{2,5}):([\w.-]+):\d+")
_PAIR = re.compile(r"(\d{2,5})(?::\w+)?")
_LOCAL_PORT = re.compile(
    r"(?:localPortNumber\W{1,6}|--(?:local-?)?port[ =]|-p[ =]|=tcp:(?:[\d.]+:)?|\?port="
    r"|(?:--local-host-port|--url|--listen|--listen-addr)[ =][\w.]*:|-listen-port[ =]|LISTEN:)"
    r"(\d{2,5})\b",
    re.I,
)
_ON_LOOPBACK = re.compile(
    r"(?:localhost|127\.0\.0\.1|\[::1\]|host\.docker\.internal)(?:[:,](\d+))?"
)
_PORT = re.compile(r"(?:(?:^| )-[pP] ?|(?i:port)[ =])(\d{2,5})\b")
_PUNCTUATION = re.compile(r"""[\s=,"'\[\]{}]+""")
_OPENS = frozenset(("port-forward", "proxy", "start-iap-tunnel", "tunnel", "start-session"))
_SERVER = re.compile(r"[\w-]{1,40}-server|mongod|mysqld|mariadbd|postgres|pg_ctl|memcached")
_SERVES = frozenset(("serve", "server", "start-dev", "start-single-node"))
_SECRET_FLAG = re.compile(r"-.*(?:token|pass|secret|key|cred|user|identity).*|-[iu]", re.I)


@dataclass(frozen=True, slots=True)
class Tunnel:
    port: str
    #: What its own words say of the far end.
    names: tuple[str, ...]


def opened_by(command: Command) -> list[Tunnel]:
    program, args = command.program, command.args
    if program in ("ssh", "autossh") or (program == "gcloud" and "ssh" in args[:3]):
        forwards = (
            _FORWARD.fullmatch(word.removeprefix("-L")[:300]) for word in command.words[:40]
        )
        if not any(word[:1] == "-" and "L" in word for word in command.words[:40]):
            return []
        hosts = [word.rpartition("@")[2] for word in args[: 1 if program == "ssh" else 4]]
        # Loopback there is the host that was logged in to.
        return [
            Tunnel(each[1], names.bare_names([_ON_LOOPBACK.sub("", each[2]), *hosts]))
            for each in forwards
            if each
        ]
    is_proxy = program.endswith(("sql-proxy", "sql_proxy", "-auth-proxy", "alloydb-proxy"))
    connects = program in ("pscale", "boundary") and args[:1] == ("connect",)
    if not (is_proxy or connects or not _OPENS.isdisjoint(args[:2])):
        return []
    given = [word[:300] for word in command.words[1:40]]
    ports = _LOCAL_PORT.findall(" ".join(given))
    if not ports and (args[:1] == ("proxy",) or "port-forward" in args[:2]):
        ports = [found[1] for arg in args[1:10] if (found := _PAIR.fullmatch(arg))]
    if not (ports or is_proxy or args[:1] in (("proxy",), ("port-forward",))):
        return []
    far = (
        piece.partition("?")[0]
        for before, word in zip(["", *given], given, strict=False)
        if not _SECRET_FLAG.fullmatch(before) and not _SECRET_FLAG.fullmatch(word.partition("=")[0])
        for piece in _PUNCTUATION.split(word)
    )
    kept = names.bare_names(filter(_names_far_end, far))
    return [Tunnel(port, kept) for port in ports[:5] or [SOME_PORT]]


def served_by(command: Command) -> list[str]:
    """The ports on which the command starts a server of its own, or a container."""
    if published := command.flags.get("--publish", ())[:20]:
        return ["".join(mapping.split(":")[-2:-1]) for mapping in published]
    if _SERVER.fullmatch(command.program) or not _SERVES.isdisjoint(command.args[:2]):
        return _PORT.findall(" ".join(command.words[:40])[:2000])[:5]
    return []


def reached_by(command: Command, family: str) -> list[str]:
    """The ports that a client which names no host connects to."""
    given = _PORT.findall(" ".join(command.words[:40])[:2000])[:1]
    return given or ports_in((), family)


def _names_far_end(word: str) -> bool:
    return bool(word) and not (
        word[0] == "-"
        or word in _OPENS
        or word.startswith(("tcp:", "/", "AWS-", "0.0.0.0"))
        or word.lower().endswith("portnumber")
        or _PAIR.fullmatch(word)
        or _ON_LOOPBACK.search(word)
    )


def is_loopback(text: str) -> bool:
    return bool(_ON_LOOPBACK.search(text, 0, 1000))


def ports_in(texts: Iterable[str], family: str) -> list[str]:
    """The local ports that these words and values reach, with the usual one if they name none."""
    text = " ".join(texts)[:4000]
    on_loopback = _ON_LOOPBACK.findall(text)
    if not on_loopback and family not in _USUAL_PORTS:
        return []
    if ports := [*filter(None, on_loopback), *_PORT.findall(text)]:
        return ports[:5]
    usual = [port for name, port in _USUAL_PORTS.items() if name == family or name in text]
    # With no host, these two use a socket.
    return usual if on_loopback or family not in ("postgres", "mysql") else []
