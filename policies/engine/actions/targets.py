"""Which environment the names in a call point to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from policies.engine.actions import vocabulary as words
from policies.engine.actions.knowledge import Knowledge
from policies.engine.effects import Target

MOST_NAMES = 200
_LONGEST_NAME = 500
_PRODUCTION = re.compile(
    r"(?<!non)(?<!non[-_])(?<!not[-_])(?<!re)(?<!re[-_])prod(?:uction|(?!u[ck]|ig))"
    r"|(?<![a-z])(?:prd|mainnet)(?![a-z])|(?<![a-z])live(?![a-z]|[-_](?:reload|server|test|preview))"
)
_LOOPBACK = re.compile(
    r"(?:^|[/@=:,])(?:(?:[\w.-]+\.)?localhost|127\.\d+\.\d+\.\d+|\[?::1\]?|host\.docker\.internal"
    r"|\(localdb\))(?![\w.-])|^:\d{2,5}(?:/|$)|//0\.0\.0\.0[:/]|:memory:|:mem:"
)
_THROWAWAY = re.compile(
    r"^(?:kind|k3d|crc)(?:-|$)|^(?:docker|rancher)-desktop$|^(?:orbstack|colima)$"
    r"|(?<![a-z])e2e(?![a-z])|^[\w-]+_(?:dev|development)$|^\.env\.(?:test|local)$"
)
_TEMPORARY = re.compile(r"(?:\w+:/{0,3})?(?:/private)?/(?:tmp|var/tmp|var/folders)/(?!.*\.\.)")
_HOST = re.compile(
    r"(?:https?|wss?|grpcs?|tcp|ssh|amqps?|nats|rediss?|postgres(?:ql)?|mysql|mongodb(?:\+srv)?|bolt"
    r"|ldaps?)://(?:[^/@]*@)?([\w-]+(?:\.[\w-]+)+)"
    r"|^((?:[\w-]+\.)+(?:com|net|org|io|dev|cloud|internal|corp|co|ai)|\d+(?:\.\d+){3})(?::\d+)?$"
)
_FILE = re.compile(r"^[.~]?\.?/|^[a-z]:[/\\]|\.(?:py|js|ts|sh|rb|sql|json|ya?ml|csv|txt|toml|md)$")
_PLAIN = re.compile(r"\.?[a-z]{1,14}\d{0,3}(?:[._-](?:[a-z]{1,12}\d{0,2}|\d{1,4})){0,5}")
_PARTS = re.compile(r"[/:@=,?&]+")


@dataclass(slots=True)
class Signs:
    """The first name of each kind that was seen."""

    production: str = ""
    #: An address on this machine, or a name that the policy calls local.
    local: str = ""
    #: A name such as `app_test`. It counts only while no other machine is named.
    throwaway: str = ""
    #: Only the names of what it works on say so, and nothing about where it works.
    by_object: bool = False
    temporary: str = ""
    in_container: bool = False
    remote_host: str = ""
    staging: str = ""
    #: The session created all that it removes, on whichever machine.
    created: str = ""

    def read(self, names: Iterable[str], knowledge: Knowledge) -> None:
        for name in names:
            if name and name.count(" ") < 3:  # More than that is prose.
                knowledge.spend(8)
                self._read(name[:_LONGEST_NAME], knowledge)

    def heed(self, other: "Signs") -> None:
        """Takes all that the other names say, except that the target is local."""
        self.production = self.production or other.production
        self.remote_host = self.remote_host or other.remote_host
        self.staging = self.staging or other.staging
        self.temporary = self.temporary or other.temporary

    def _read(self, name: str, knowledge: Knowledge) -> None:
        lower = name.lower()
        declared = {knowledge.environment(part): part for part in (*_PARTS.split(lower), lower)}
        if Target.PRODUCTION in declared:
            self.production = self.production or declared[Target.PRODUCTION]
            return
        if own := declared.get(Target.LOCAL):
            self.local = self.local or own
            lower = lower.replace(own, "")
        if found := _PRODUCTION.search(lower):
            self.production = self.production or _part_around(lower, found.start())
        elif own:
            return
        elif found := _LOOPBACK.search(lower):
            self.local = self.local or found[0].strip("/@=,")
        elif _TEMPORARY.match(lower):
            self.temporary = self.temporary or "a temporary folder"
        elif found := _HOST.search(lower):
            self._read_host(found[1] or found[2])
        elif not _FILE.search(lower) and "@" not in lower[1:]:
            parts = words.split(name)
            # Deep in a name, as in `libs-release-local`, `local` says where a server keeps it.
            parts = parts[:1] + [part for part in parts if part != "local" or len(parts) < 3]
            if throwaway := words.THROWAWAY.intersection(parts):
                self.throwaway = self.throwaway or min(throwaway)
            elif found := _THROWAWAY.search(lower):
                self.throwaway = self.throwaway or found[0]
            elif staging := words.STAGING.intersection(parts):
                self.staging = self.staging or min(staging)

    def _read_host(self, host: str) -> None:
        labels = words.split(host.rpartition(".")[0])
        if host.endswith((".test", ".testing")) or not words.THROWAWAY.isdisjoint(labels):
            self.throwaway = self.throwaway or host
        elif host != "0.0.0.0":
            self.remote_host = self.remote_host or host
            if not words.STAGING.isdisjoint(labels):
                self.staging = self.staging or host

    def target(self) -> tuple[Target, str]:
        """Mixed signs count as production."""
        if self.production:
            return Target.PRODUCTION, self.production
        if self.created:
            return Target.LOCAL, self.created
        if not self.remote_host and (sign := self.local or self.throwaway):
            return Target.LOCAL, sign
        return Target.UNKNOWN, ""


def says_production(text: str, longest: int = _LONGEST_NAME) -> bool:
    """By its words alone, without a policy's `environments`."""
    return bool(_PRODUCTION.search(text[:longest].lower()))


def _part_around(name: str, at: int) -> str:
    """A sign goes into the trace, so it is cut from any address that may hold a password."""
    if (found := _HOST.search(name)) and found.start(found.lastindex or 0) <= at < found.end():
        return found[1] or found[2]
    part = _PARTS.split(name[:at])[-1] + _PARTS.split(name[at:])[0]
    return part if "@" not in name[at:] and _PLAIN.fullmatch(part) else "production"
