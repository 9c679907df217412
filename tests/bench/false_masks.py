"""Counts what `secrets.mask` would hide in source trees: `python -m tests.bench.false_masks DIR…`.

Each distinct text file is masked as if an agent had read it from the tree's root. Give it published
code, in which every mask is a false one. It prints where each mask is, and never the value.
"""

import hashlib
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from django.conf import settings

from approvals.decision.signs import path_fits
from audit.redaction.masks import Masker
from audit.redaction.redactor import Redactor
from policies.engine.paths import Place
from policies.packs import builtin_sets
from policies.packs.checks import Check

LOCK_FILES = (".lock", "-lock.json", "-lock.yaml", "shrinkwrap.json", "go.sum", "RECORD", "md5sums")


def texts(root, seen):
    for path in sorted(root.rglob("*")):
        if path.is_file() and not path.is_symlink() and path.suffix not in (".pyc", ".so"):
            with path.open("rb") as file:
                if b"\0" in (start := file.read(4096)):
                    continue
                data = start + file.read()
            if (digest := hashlib.sha256(data).digest()) not in seen:
                seen.add(digest)
                yield path, data.decode(errors="replace")


def main(roots):
    settings.configure(SECRET_KEY="measuring")
    rule = next(rule for pack in builtin_sets() for rule in pack.rules if rule.id == Check.MASK)
    fixtures, seen = next(iter(rule.settings["fixtures"].values())), set()
    for root in map(Path, roots):
        totals, place = Counter(), Place.of(str(root))
        for path, text in texts(root, seen):
            in_fixture = partial(path_fits, place.resolve(str(path)), fixtures, place)
            masker = Masker(Redactor("measuring"), in_fixture, lambda steps: True)
            masker.masked(text)
            kind = "lock files" if path.name.endswith(LOCK_FILES) else "other files"
            totals.update({kind: 1, "characters": len(text), "masks": len(masker.secrets)})
            if masker.secrets:
                totals[f"{kind} with a mask"] += 1
                print(f"  {path}: {masker.kinds}", flush=True)
        print(root, dict(totals), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
