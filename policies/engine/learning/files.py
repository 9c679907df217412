"""What a call has left in the files that it wrote, copied, moved or deleted."""

import re
from dataclasses import replace

from policies.engine.actions.staging import SECRET_NAME, staged_by
from policies.engine.effects import UNKNOWN, Access, Contents, How, PathEffect, ToolKind
from policies.engine.history import KnownFile
from policies.engine.learning import generated
from policies.engine.learning.edits import after_edit
from policies.engine.learning.lesson import Lesson, forget_within
from policies.engine.learning.outlines import keep, kind_of, known_file
from policies.engine.paths import Zone, within
from policies.engine.programs.interpreters import PUBLISHED_JAR
from policies.engine.programs.ledger import verifies

_MOST_PATHS, _MOST_SOURCES = 100, 8
#: These change a file's layout, and not what it does.
_FORMATTERS = {"prettier", "eslint", "oxlint", "shfmt", "black", "isort", "ruff", "autopep8"}
_FORMATTERS |= {"yapf", "biome", "rubocop", "dos2unix", "unix2dos"}
_DATA = {"json", "csv", "tsv", "xml", "html", "yaml", "yml", "sql", "png", "jpg", "pdf", "md"}
_ARCHIVES = {"tar", "tgz", "gz", "xz", "bz2", "zst", "zip", "7z"}
_LOOPBACK = re.compile(r"(?:.*\.)?localhost|127\.[\d.]+|::1|0\.0\.0\.0")
#: A compiled program from a release page cannot be read first, and is installed like a package.
_RELEASE = re.compile(
    r"https://(?:github\.com/[^/ ]+/[^/ ]+/releases/|(?:dl|get|releases?|downloads?)\.[\w.-]+/"
    r"|storage\.googleapis\.com/)[^ ]{0,300}?(?i:linux|darwin|macos|windows|amd64|x86.64|arm64)"
)


def learn(lesson: Lesson) -> None:
    effects, files = lesson.effects, lesson.history.files
    if lesson.failed and effects.kind is not ToolKind.SHELL:
        return
    changes = [
        effect
        for effect in effects.paths[:_MOST_PATHS]
        if effect.access is not Access.READ
        and effect.how not in (How.FOLDER, How.METADATA)
        and not (effect.filtered or (effect.command and effect.command.remote))
    ]
    before = dict(files)
    for effect in changes:
        if effect.access is Access.DELETE:
            forget_within(files, effect.path.removesuffix("/*"))
        elif not (effect.command and effect.command.program in _FORMATTERS):
            _note_write(lesson, effect, before)
    if effects.commands:
        for path, holds in staged_by(effects, lesson.actions, before).items():
            keep(lesson, path, replace(files.get(path) or KnownFile(), holds=holds))
        _note_unpacked(lesson, before)
    generated.learn(lesson, before)
    if not lesson.failed and any(map(verifies, effects.commands)):
        for path in [path for path, known in files.items() if known.host]:
            keep(lesson, path, replace(files[path], host=""))


def _note_write(lesson: Lesson, effect: PathEffect, before: dict[str, KnownFile]) -> None:
    path, old = effect.path, before.get(effect.path) or KnownFile()
    if left := lesson.effects.left.get(path):
        known = _of_contents(lesson, effect, left, before)
        _copy_members(lesson, path, left.sources, before)
    elif effect.how is not How.IN_PLACE:
        known = known_file(lesson, path, effect.content, written=True)
    elif effect.command:
        known = replace(old, outline=b"", partial=False, names=())
    else:
        known = replace(after_edit(lesson, effect), sources=old.sources, holds=old.holds)
    if effect.how in (How.APPEND, How.IN_PLACE) and effect.command:
        known = replace(known, holds=old.holds, partial=bool(known.outline) and old.partial)
        known.partial |= bool(left and known.outline and left.text.startswith(UNKNOWN))
    keep(lesson, path, _as_written(known))


def _as_written(known: KnownFile) -> KnownFile:
    return replace(known, written=bool(known.outline))


def _of_contents(
    lesson: Lesson, effect: PathEffect, left: Contents, before: dict[str, KnownFile]
) -> KnownFile:
    path = effect.path
    sources = [source for source in left.sources if source != path and UNKNOWN not in source]
    sources.sort(key=lambda source: not SECRET_NAME.search(source))
    if not (left.host or any(map(SECRET_NAME.search, sources))):
        text = left.text.removeprefix(UNKNOWN)
        if (known := known_file(lesson, path, text, written=True)).outline:
            return known
    copied = effect.command and effect.command.program in ("cp", "mv", "copy-item", "move-item")
    names = before[sources[-1]].names if copied and sources and sources[-1] in before else ()
    unread = _is_unread_code(lesson, path, left.host)
    known = KnownFile(sources=tuple(sources[:_MOST_SOURCES]), host=left.host * unread, names=names)
    if effect.how is How.MOVE and sources:
        source = sources[-1]
        foreign = not kind_of(source) and lesson.effects.place.zone(source) is Zone.OUTSIDE
        earlier = before[source].moved_from if source in before else ""
        known.moved_from = earlier or (source if foreign and lesson.may_keep(source) else "")
    return known


def _note_unpacked(lesson: Lesson, before: dict[str, KnownFile]) -> None:
    """What an unread archive holds is unread too."""
    effects, host = lesson.effects, ""
    for effect in effects.paths[:_MOST_PATHS]:
        if effect.access is Access.READ:
            known = lesson.history.files.get(effect.path) or before.get(effect.path)
            host = known.host if known else ""
            continue
        shared = effect.path == "/tmp" or within(effects.place.workspace, effect.path)
        if host and effect.filtered and effect.access is Access.WRITE and not shared:
            keep(lesson, effect.path, KnownFile(host=host))


def _is_unread_code(lesson: Lesson, path: str, host: str) -> bool:
    if not host or _LOOPBACK.fullmatch(host) or kind_of(path) in _DATA:
        return False
    commands = [each.command for each in lesson.effects.hosts if each.host == host and each.command]
    if any(command.program in ("scp", "rsync", "ssh", "aws", "gsutil") for command in commands):
        return False  # One's own servers and buckets need credentials.
    if kind_of(path) in _ARCHIVES and commands:
        # Building from a source archive is routine, unless anyone on the way could have changed it.
        return lesson.may_keep(host) and any("http://" in command.text for command in commands)
    compiled = kind_of(path) not in ("sh", "py", "js", "ps1", "rb")
    from_release = any(
        source.search(command.text, 0, 2000)
        for command in commands
        for source in (_RELEASE, PUBLISHED_JAR)
    )
    return lesson.may_keep(host) and not (compiled and from_release)


def _copy_members(
    lesson: Lesson, target: str, sources: tuple[str, ...], before: dict[str, KnownFile]
) -> None:
    """What was known of the files in a folder holds in its copy, or under its new name."""
    if len(sources) == 1 and not kind_of(target):
        folder = sources[0] + "/"
        for path in [path for path in before if path.startswith(folder)][:20]:
            keep(lesson, f"{target}/{path.removeprefix(folder)}", _as_written(before[path]))
