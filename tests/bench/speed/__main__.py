"""Measures the service beside OPA, on loopback, and prints the table of docs/performance.md."""

import argparse
import platform
import subprocess

import pytest

from tests.bench.speed import calls
from tests.bench.speed.rows import KINDS, MEASURES
from tests.bench.speed.subjects import hardware
from tests.support.programs import find_program


def positive(text):
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def main():
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--commands", help="a case file; default: the project's harmless cases")
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--seconds", type=positive, default=10, help="of each round")
    parser.add_argument("--calls", type=positive, default=300_000, help="for `memory`")
    run = parser.parse_args()
    if unknown := set(run.measures) - set(MEASURES):
        parser.error(f"no measure is called {unknown.pop()}")
    try:
        commands = calls.read_commands(run.commands)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{run.commands} is not a case file like those in tests/data/cases: {error!r}")
    if not commands:
        parser.error(f"{run.commands} has no Bash command that is expected to pass")
    run.templates = {kind: calls.templates(commands, unique=kind == "unique") for kind in KINDS}
    run.with_results = calls.with_results(commands)
    measures = run.measures or list(MEASURES)

    print(f"{hardware()}; Python {platform.python_version()}; {len(commands):,} commands", end="")
    if {"cpu", "latency", "pages"} & set(measures):
        version = subprocess.check_output([find_program("opa"), "version"], text=True).split()[1]
        print(f"; OPA {version}", end="")
    print("\n\n| Measure | Repeated commands | Unique commands | Target |\n|---|---|---|---|")
    for name in measures:
        for cells in MEASURES[name](run):
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing:
        raise SystemExit(f"\n{missing}. See docs/performance.md.") from None
