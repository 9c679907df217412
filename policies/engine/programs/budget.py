"""The limits on reading one call, so that no text can hold the gate for long."""

from policies.engine.effects import Trouble
from policies.engine.steps import MAX_DEPTH, OverLimit

MAX_BYTES = 1 << 20

#: The cost of one command, path or host. Work is counted in characters handled.
STEP = 100


class Budget:
    """Work in proportion to the text's size. `with budget:` goes one level of nesting deeper."""

    __slots__ = ("depth", "for_files", "left")

    def __init__(self, size: int) -> None:
        # The base is for short scripts that loop; the rate lets the densest honest text through.
        self.left = 15_000 * STEP + 48 * size
        #: What the files that the session remembers may cost, apart from that.
        self.for_files = 8000 * STEP
        self.depth = 0

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise OverLimit(Trouble.TOO_LARGE)

    def check_depth(self, further: int) -> None:
        if self.depth + further > MAX_DEPTH:
            raise OverLimit(Trouble.TOO_DEEP)

    def __enter__(self) -> None:
        self.check_depth(1)
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
