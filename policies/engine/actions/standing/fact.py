"""One thing that the session has shown about where a command works."""

from dataclasses import dataclass, replace

from policies.engine.effects import UNKNOWN

#: The slot of a name in a file that may stand for any machine, as an app's or a project's does.
IDENTITY = "identity"
IN_THE_CALL = "set in the call"


@dataclass(frozen=True, slots=True)
class Fact:
    slot: str
    #: With `UNKNOWN` among them, they can speak only for production.
    names: tuple[str, ...]
    #: For the trace, as in "kubectl context prod-eu, chosen earlier in the session".
    what: str
    source: str
    #: It is where the tool is told to connect, so another machine there is surely not this one.
    direct: bool = False
    #: It names an account or a cluster that was picked, for which `dev` means one's own.
    picked: bool = False

    def doubted(self) -> "Fact":
        return replace(self, names=(*self.names, UNKNOWN), direct=False)
