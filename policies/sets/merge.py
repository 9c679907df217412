"""Joins two people's changes to one text."""

from difflib import SequenceMatcher


def merged(original: str, theirs: str, mine: str) -> str | None:
    """A three-way merge; None on a conflict. Where both added lines, theirs come first."""
    lines = original.splitlines(keepends=True)
    edits = []
    for text in (theirs, mine):
        new = text.splitlines(keepends=True)
        for tag, start, end, new_start, new_end in SequenceMatcher(None, lines, new).get_opcodes():
            if tag != "equal":
                edits.append((start, end, "".join(new[new_start:new_end])))
    pieces, position = [], 0
    for start, end, text in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2]):
        if start < position:
            return None
        pieces += [*lines[position:start], text]
        position = end
    return "".join([*pieces, *lines[position:]])
