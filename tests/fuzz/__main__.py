"""`python -m tests.fuzz hooks|shell|policies SECONDS`, after `pip install atheris`.

It goes on after a fault, and appends the first input for each to finds.jsonl, which a test replays.
"""

import json
import os
import random
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

import atheris
import django

FINDS = Path(__file__).with_name("finds.jsonl")
#: CPU seconds. The input is at most 8 KiB, and would be read on the event loop.
SLOW = 3
ODD = [None, True, -1, 1e308, 10**30, "", "\0", "\ud800", "{", "/", [], [[]], [300], {}, {"": {}}]
ODD += ['{"command": "\\ud800", "file_path": "\\udc00"}', '{"command": "\\U000f0005']
WORDS = [
    *"'\"`$(){}[]<>|&;\\\n*~#!",
    *["$(", "${", "<<", "<(", "$'\\", "[[ ", "((", " -c ", " -- ", "{1..9}", "9" * 5000, "²", "\0"],
    *["&a ", "*a", "!!set ", "<<: ", "? ", ": ~\n", ": []\n", ": {}\n", "(?", "**", "\\ud800"],
    *["\\U000f0005", "\\U0010ffff", "\\ufffc", "\U000f0005", "`u{d800}", "%ED%A0%80", "\\0"],
]


def mutate(data, size, seed):
    """Changed bytes seldom leave JSON whole, so its values are changed too."""
    chance = random.Random(seed)
    route, _, body = data.partition(b"\n")
    with suppress(ValueError, RecursionError):
        if chance.random() < 0.7 and (places := list(places_in(document := json.loads(body)))):
            (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
            holder[key] = json.loads(json.dumps(chance.choice([*ODD, other[other_key]])))
            return (route + b"\n" + json.dumps(document).encode())[:size]
    if chance.random() < 0.3:
        at = chance.randint(0, len(data))
        return (data[:at] + chance.choice(WORDS).encode() + data[at:])[:size]
    return atheris.Mutate(data, size)


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def main(name, seconds, folder):
    for variable in [one for one in os.environ if one.startswith("HOOKGATE_")]:
        del os.environ[variable]
    os.environ.update(HOOKGATE_DATA_DIR=str(folder), DJANGO_SETTINGS_MODULE="deploy.settings")
    with atheris.instrument_imports(include=["approvals", "policies", "audit"]):
        django.setup()
        from deploy.runtime.migration import migrate
        from tests.fuzz.targets import TARGETS
    if name == "hooks":
        migrate()
    target, seen, corpus = TARGETS[name](folder), set(), folder / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(target.seeds()):
        (corpus / str(number)).write_bytes(seed)

    def attempt(data):
        started = time.process_time()
        try:
            target(data)
            assert time.process_time() - started < SLOW, "slow"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (frame.filename, frame.lineno)) not in seen:
                seen.add(place)
                traceback.print_exc(-4)
                with FINDS.open("a") as file:
                    print(json.dumps({"target": name, "latin1": data.decode("latin-1")}), file=file)

    options = [f"-max_total_time={seconds}", "-max_len=8192", f"-artifact_prefix={folder}/"]
    atheris.Setup([name, *options, "-timeout=60", str(corpus)], attempt, custom_mutator=mutate)
    atheris.Fuzz()


# libFuzzer ends the process itself, so the folder stays, with its corpus and any crash.
main(sys.argv[1], int(sys.argv[2]), Path(tempfile.mkdtemp(prefix="hookgate-fuzz-")))
