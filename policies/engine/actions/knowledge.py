"""What a policy knows about tools and environments, as the reading of actions asks for it."""

from dataclasses import dataclass
from typing import Protocol

from policies.engine.effects import Action, Basis, Command, Target


@dataclass(slots=True)
class Listing:
    """What a declaration or the catalogue says of one command."""

    basis: Basis
    #: None leaves it to the guess.
    action: Action | None = None
    #: The target if the call has no sign of one.
    target: Target | None = None
    never_local: bool = False
    dry_run: bool = False
    #: Flags whose values are only text.
    text: tuple[str, ...] = ()


class Knowledge(Protocol):
    def look_up(self, command: Command) -> Listing | None:
        """None if nobody has listed the program."""

    def environment(self, name: str) -> Target | None:
        """The target that the policy gives to a host, context, profile or the like."""

    def spend(self, steps: int) -> None:
        """Pays for work, and raises once the call has had its share."""
