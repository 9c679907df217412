"""Programs that list paths or run a command for each item of a list."""

import re
from collections.abc import Sequence

from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.programs.ledger import PICKED, plain
from policies.engine.programs.run import Program, Run
from policies.engine.programs.syntax import Syntax

_BY_NAME = {"-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"}
_BY_OTHER = {
    *("-regex", "-iregex", "-lname", "-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin"),
    *("-newer", "-newermt", "-size", "-perm", "-user", "-group", "-uid", "-gid", "-inum"),
    *("-links", "-samefile", "-xtype"),
}
_RUNS = {"-exec", "-execdir", "-ok", "-okdir"}
_ITEM = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|([^\s\0]+)""")
_PLACEHOLDER = re.compile(r"\{\d?[./]{0,2}\}")


def _entries(run: Run, roots: Sequence[str], names: Sequence[str]) -> list[str]:
    run.ledger.tagged = True
    run.ledger.budget.spend(len(names) * sum(map(len, roots)) + len(roots) * sum(map(len, names)))
    return [f"{root.rstrip('/')}/{PICKED}{name}" for root in roots or (".",) for name in names]


def _each(run: Run, template: Sequence[str], placeholder: str, items: Sequence[str]) -> str:
    """Runs the command once for each item, put in the placeholder's place."""
    outputs, uses = [], sum(word.count(placeholder) for word in template)
    for item in dict.fromkeys(items):
        run.ledger.budget.spend(uses * len(item))
        words = [word.replace(placeholder, item) for word in template]
        outputs.append(run.start(words, run.child(), ""))
    return "".join(outputs)


def _find(run: Run) -> str:
    words = list(run.words[1:])
    start = next((at for at, w in enumerate(words) if w not in ("-H", "-L", "-P", "-E", "-x")), 0)
    end = next((at for at in range(start, len(words)) if words[at][:1] in "-(!"), len(words))
    roots = words[start:end]
    names: list[str] = []
    # Where in `names` the latest test or bracket starts, for a `-prune` to take back.
    latest = depth = negated_at = 0
    narrowed = acted = False
    outputs = []
    at = end
    while at < len(words):
        word, value = words[at], "".join(words[at + 1 : at + 2])
        negated = words[at - 1] in ("!", "-not") or 0 < negated_at <= depth
        at += 1
        if word == "(":
            depth += 1
            negated_at = negated_at or (depth if negated else 0)
            latest = len(names) if depth == 1 else latest
        elif word == ")":
            negated_at = 0 if negated_at == depth else negated_at
            depth -= 1
        elif word in _BY_NAME:
            at += 1
            latest = latest if depth else len(names)
            if not negated and value not in ("*", "*.*", "./*"):
                names.append(value.removeprefix("./").removeprefix("*/"))
        elif word == "-prune" and value in ("-o", "-or"):
            del names[latest:]
        elif word in _BY_OTHER or word == "-empty" or (word, value) == ("-type", "l"):
            narrowed = True
        elif word == "-delete" or word in _RUNS:
            acted = True
            top_files = "-maxdepth" in run.flags and "f" in run.values("-type")
            # `-delete` removes a folder only if it is empty.
            narrowed |= top_files or (word == "-delete" and run.values("-type") == ["d"])
            found = _entries(run, roots, names or ["*" * narrowed])
            if word == "-delete":
                for path in found:
                    run.touch(Access.DELETE, path)
                continue
            stop = next((i for i in range(at, len(words)) if words[i] in (";", "+")), len(words))
            outputs.append(_each(run, words[at:stop], "{}", found))
            at = stop + 1
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            run.write(value)
    run.ledger.effects.searches += map(plain, names)
    if acted:
        return "".join(outputs)
    return "".join(f"{path}\n" for path in _entries(run, roots, names or ["*" * narrowed]))


def _fd(run: Run) -> str:
    starts = (
        at for at, word in enumerate(run.words) if word in ("-x", "-X") or word[:6] == "--exec"
    )
    start = next(starts, len(run.words))
    template = [_PLACEHOLDER.sub("{}", word) for word in run.words[start + 1 :]]
    # The command's words after its first were read as operands too.
    pattern, *roots = run.args[: len(run.args) - len(template[1:])] or (".",)
    run.ledger.effects.searches.append(plain(pattern))
    names = [f"*.{extension}" for extension in run.values("--extension")]
    name = "" if pattern == "." else pattern.strip("^$").replace("\\.", ".")
    found = _entries(run, roots, names or [name])
    if not template:
        return "".join(f"{path}\n" for path in found)
    return _each(run, template if "{}" in "".join(template) else [*template, "{}"], "{}", found)


def _items(run: Run, by_line: bool) -> list[str]:
    text = run.read(run.value("--arg-file") or "-", How.LOAD)
    run.ledger.budget.spend(len(text))
    if by_line:
        items = [line.strip() for line in text.replace("\0", "\n").splitlines() if line.strip()]
    else:
        items = ["".join(groups) for groups in _ITEM.findall(text)]
    return items or [UNKNOWN]


def _xargs(run: Run) -> str:
    template = run.args or ("echo",)
    placeholder = run.value("-I", "--replace") or ("{}" if run.has("--replace") else "")
    items = _items(run, bool(placeholder) or run.has("--null", "--delimiter"))
    scope = run.child(wrapper=True)
    if placeholder:
        return _each(run, template, placeholder, items)
    if run.value("--max-args") == "1":
        return _each(run, [*template, "\0"], "\0", items)
    return run.start([*template, *items], scope, "")


def _parallel(run: Run) -> str:
    end = run.args.index(":::") if ":::" in run.args else len(run.args)
    items = [arg for arg in run.args[end:] if arg != ":::"] or _items(run, by_line=True)
    template = _PLACEHOLDER.sub("{}", " ".join(run.args[:end]))
    template = template if "{}" in template else f"{template} {{}}"
    outputs = []
    for item in dict.fromkeys(items):
        run.ledger.budget.spend(template.count("{}") * len(item))
        outputs.append(
            run.script("bash", template.replace("{}", item), run.child(wrapper=True), "")
        )
    return "".join(outputs)


_FIND_VALUES = (*sorted(_BY_NAME | _BY_OTHER), "-type", "-maxdepth", "-mindepth", "-printf")

PROGRAMS = {
    "find": Program(_find, Syntax(" ".join(f"{flag}=" for flag in _FIND_VALUES), single_dash=True)),
    "fd fdfind": Program(
        _fd,
        Syntax(
            "-e|--extension= -t|--type= -d|--max-depth= -E|--exclude= -x|-X|--exec-batch|--exec=",
            last_flags=("--exec",),
        ),
    ),
    "xargs": Program(
        _xargs,
        Syntax(
            "-J|-I= -i|--replace=? -0|--null -d|--delimiter= -L|-n|--max-args= -P|--max-procs= "
            "-a|--arg-file= -s|--max-chars= -E=",
            flags_end_at=1,
        ),
    ),
    "parallel": Program(_parallel, Syntax("-j|--jobs= -n= -N= -a|--arg-file=", flags_end_at=1)),
}
