"""Why a policy file is refused."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True, order=True)
class Problem:
    line: int
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


class PolicyError(ValueError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(sorted(set(problems)))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class BadPattern(ValueError):
    """A pattern or condition that cannot be compiled. The loader adds the line."""


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Carry on past a refusal, so that one run reports every rule that is wrong."""
    try:
        yield
    except PolicyError as error:
        problems.extend(error.problems)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "unknown X": the nearest choice, or all of a few."""
    known = sorted(set(choices))
    if close := get_close_matches(word.lower()[:100], known, n=1):
        return f" Did you mean `{close[0]}`?"
    return f" Use one of: {', '.join(known)}." if 0 < len(known) <= 40 else ""
