"""Reads a script into effects."""

import gc
from collections.abc import Collection

from policies.engine.effects import Effects, Trouble, Unreadable
from policies.engine.programs.budget import MAX_BYTES, Budget
from policies.engine.programs.ledger import Ledger, plain
from policies.engine.programs.scope import Scope
from policies.engine.shell.interpreter import Interpreter
from policies.engine.steps import OverLimit

_EXCERPT = 200
_LONG = 1 << 16


def read_script(
    language: str,
    text: str,
    effects: Effects,
    wrappers: Collection[str] = (),
    scope: Scope | None = None,
) -> None:
    """Appends what the text would do. `language` is `bash`, or one that `read_steps` knows."""
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        effects.unreadable.append(Unreadable(Trouble.TOO_LARGE, text[:_EXCERPT]))
        return
    ledger = Ledger(effects, Budget(len(text)), wrappers)
    # On a long script the collector takes up to half of the time, and finds nothing to free.
    if paused := len(text) > _LONG and gc.isenabled():
        gc.disable()
    earlier = effects.history.variables
    shell = scope or Scope(effects.place, inherited=earlier)
    try:
        Interpreter(ledger).read(language, ledger.admit(text), shell)
        if not scope and (shell.env or earlier):
            effects.exported |= {name: plain(to) for name, to in shell.exported(earlier).items()}
    except OverLimit as limit:
        effects.unreadable.append(Unreadable(limit.trouble, text[:_EXCERPT]))
    except RecursionError:
        effects.unreadable.append(Unreadable(Trouble.TOO_DEEP, text[:_EXCERPT]))
    finally:
        if paused:
            gc.enable()
    if ledger.files:
        ledger.leave_files()
    ledger.strip_tags()
