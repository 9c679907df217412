"""Reads a call in a session that knows some task files. The commands are data and are never run."""

import zlib

from policies.engine.calls import Call
from policies.engine.history import History, KnownFile
from policies.engine.reading import read_effects
from tests.support.sessions import PROJECT


def effects_of(command, files, partial=False):
    known = {
        f"{PROJECT}/{path}": KnownFile(zlib.compress(text.encode()), partial)
        for path, text in files.items()
    }
    history = History(files=known)
    return read_effects(Call("Bash", {"command": command}, PROJECT, PROJECT, history=history))


def steps(command, files, partial=False):
    """The commands named `step` that the call runs."""
    effects = effects_of(command, files, partial)
    assert not effects.unreadable
    return [each for each in effects.commands if each.program == "step"]


def said(command, files, partial=False):
    """Their arguments, with `?` for what is unknown."""
    texts = (" ".join(each.words[1:]) for each in steps(command, files, partial))
    return ", ".join(texts).replace("\ufffc", "?")


def as_saved(files):
    """The files as they are, and as an editor on Windows saves them."""
    return files, {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}
