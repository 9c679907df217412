"""Reads a script into effects."""

from policies.engine.effects import Effects
from policies.engine.programs import parse_command


def read_script(language: str, text: str, effects: Effects) -> None:
    effects.commands += [parse_command(line.split()) for line in text.splitlines() if line.strip()]
