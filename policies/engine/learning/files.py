"""What the session's files hold."""

import zlib

from policies.engine.effects import Access, How, ToolKind
from policies.engine.history import KnownFile
from policies.engine.learning.lesson import Lesson


def learn(lesson: Lesson) -> None:
    for effect in lesson.effects.paths:
        if lesson.effects.kind is ToolKind.READ:
            text = lesson.output
        elif effect.access is Access.WRITE and effect.how is How.PLAIN:
            text = effect.content
        else:
            continue
        lesson.put("files", effect.path, KnownFile(zlib.compress(lesson.mask(text).encode())))
