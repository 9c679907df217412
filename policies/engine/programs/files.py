"""Programs whose operands are files that they read, write or delete."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.programs.budget import STEP
from policies.engine.programs.editing import edited_by_sed
from policies.engine.programs.ledger import PICKED, plain
from policies.engine.programs.run import Program, Run
from policies.engine.programs.syntax import Syntax

Use = tuple[Access, How]
SHOW: Use = Access.READ, How.PLAIN
LOAD: Use = Access.READ, How.LOAD
WRITE: Use = Access.WRITE, How.PLAIN
EDIT: Use = Access.WRITE, How.IN_PLACE
MODE: Use = Access.WRITE, How.METADATA
FOLDER: Use = Access.WRITE, How.FOLDER
DELETE: Use = Access.DELETE, How.PLAIN

_WHOLE_FOLDER = re.compile(f"(?m)(?:{PICKED}|(?<![^/\n])\\*)$")
#: A sed script that blanks every value of a `NAME=value` file.
_MASKS_VALUES = re.compile(r"s(\W)=\.[*+]\$?\1[^&\\;]{0,32}")
_AWK_SYSTEM = re.compile(r'system\(\s*"((?>[^"\\]++|\\.)*+)"\s*(\))?')


@dataclass(frozen=True, slots=True)
class Files:
    """What a program does to its operands."""

    use: Use | None
    #: Flags that change the use; the first one present wins. None leaves the files alone.
    instead: Mapping[str, Use | None] = field(default_factory=dict)
    #: Flags whose values are files.
    named: Mapping[str, Use] = field(default_factory=dict)
    #: If set, the first operand is a pattern or a mode, unless one of these flags supplies that.
    leading: tuple[str, ...] | None = None
    #: It prints some of its input's lines unchanged.
    selects: bool = False

    def __call__(self, run: Run) -> str:
        operands = run.args
        if self.leading is not None and not run.has(*self.leading):
            operands = operands[1:]
        return self.apply(run, operands)

    def apply(self, run: Run, operands: tuple[str, ...], content: str = UNKNOWN) -> str:
        flags, use = run.flags, self.use
        if "--help" in flags or "--version" in flags:
            return UNKNOWN
        for flag in self.instead if flags else ():
            if flag in flags:
                use = self.instead[flag]
                break
        recursive = "--recursive" in flags
        text = "".join([_use(run, word, use, recursive, content) for word in operands])
        text = text if operands else run.stdin
        for flag, named in self.named.items():
            for word in flags.get(flag, ()):
                text += _use(run, word, named, False, run.ledger.derived(text))
        if use is not SHOW:
            return UNKNOWN if use is LOAD else ""
        if self.selects:
            run.ledger.budget.spend(len(text))
            if "*" not in text and PICKED not in text:
                return text
            run.ledger.tagged = True
            return _WHOLE_FOLDER.sub(f"{PICKED}*", text)
        return run.ledger.derived(text)


def _use(run: Run, word: str, use: Use | None, recursive: bool, content: str) -> str:
    if use is None:
        return ""
    access, how = use
    if access is Access.READ:
        contents = run.read(word, how, recursive)
        return contents if use is SHOW else ""
    run.touch(access, word, how, recursive, content=content if use in (WRITE, EDIT) else None)
    return ""


def _row(act: Files, flags: str = "") -> Program:
    return Program(act, Syntax(flags, prefixes=True))


_SILENT = dict.fromkeys(
    ("--quiet", "--count", "--files-with-matches", "--files-without-match"), LOAD
)
_SEARCH = Files(
    SHOW,
    {**_SILENT, "--files": None},
    {"--file": LOAD},
    leading=("--regexp", "--file", "--files"),
    selects=True,
)
_SEARCH_FLAGS = (
    "-e|--regexp= -f|--file= -A|--after-context= -B|--before-context= -C|--context= "
    "-m|--max-count= --silent|-q|--quiet -c|--count -l|--files-with-matches "
    "-v|--invert-match -i|--ignore-case --color=? "
)


def _search(run: Run) -> str:
    run.ledger.effects.searches += map(plain, run.values("--regexp") or run.args[:1])
    operands = run.args if run.has(*_SEARCH.leading or ()) else run.args[1:]
    # `--include=.env` picks files by name under each folder.
    names = [name for name in run.values("--include", "--glob") if name[:1] != "!"]
    picked = tuple(f"{top}/{PICKED}{name}" for top in operands[:8] or (".",) for name in names)
    if run.flags.keys().isdisjoint(_SILENT) or not operands:
        return _SEARCH.apply(run, (*operands, *picked))
    _SEARCH.apply(run, operands)
    if "--files-with-matches" not in run.flags:
        return UNKNOWN
    run.ledger.tagged = True
    return "".join(
        f"{top}/{PICKED}*\n" if run.has("--recursive") else f"{UNKNOWN}\n" for top in operands
    )


_SED = Files(SHOW, {"--in-place": EDIT}, {"--file": LOAD})


def _sed(run: Run) -> str:
    operands, scripts = run.args, run.values("--expression")
    # BSD sed takes the backup suffix as a word of its own.
    if run.has("--in-place") and len(operands) > 1 and operands[0] in ("", ".bak", ".orig"):
        operands = operands[1:]
    if not run.has("--expression", "--file"):
        operands, scripts = operands[1:], list(operands[:1])
    if len(scripts) == 1 and _MASKS_VALUES.fullmatch(scripts[0]) and not run.has("--in-place"):
        return Files(LOAD).apply(run, operands)
    before = [run.written(word) for word in operands] if run.has("--in-place") else []
    output = _SED.apply(run, operands, "\n".join(scripts))
    for word, text in zip(operands, before, strict=False):
        if not text:
            continue
        run.ledger.budget.spend(8 * len(text) + 100 * STEP)
        if scripts and all(map(_MASKS_VALUES.fullmatch, scripts)):
            text = UNKNOWN
        elif UNKNOWN not in text:
            text = edited_by_sed(text, scripts, run.has("-E", "-r", "--regexp-extended"))
        else:
            continue
        run.ledger.put(run.scope.remote, run.resolve(word), text)
    return output


def _awk(run: Run) -> str:
    operands = run.args if run.has("--file") else run.args[1:]
    for found in _AWK_SYSTEM.finditer("".join(run.args[:1])):
        run.script("bash", found[1].replace('\\"', '"') + ("" if found[2] else UNKNOWN))
    names_only = run.value("-F") == "=" and "".join(run.args[:1]).replace(" ", "") == "{print$1}"
    files = Files(EDIT if "inplace" in run.values("--include") else LOAD if names_only else SHOW)
    return files.apply(run, tuple(word for word in operands if "=" not in word))


def _cut(run: Run) -> str:
    names_only = run.value("--delimiter") == "=" and run.value("--fields") == "1"
    return Files(LOAD if names_only else SHOW)(run)


def _yq(run: Run) -> str:
    operands = run.args[1:] if run.args[:1] in (("e",), ("eval",), ("eval-all",)) else run.args
    files = Files(SHOW, {"--inplace": EDIT})
    return files.apply(run, operands[1:] or operands, "".join(operands[:1]))


def _uniq(run: Run) -> str:
    text = Files(SHOW, selects=True).apply(run, run.args[:1])
    for target in run.args[1:2]:
        run.write(target, text)
    return text


def _chmod(run: Run) -> str:
    # `chmod -x file` has its mode where a flag would be.
    has_mode = not run.has("--reference", "-x", "-w", "-r")
    return Files(MODE).apply(run, run.args[has_mode:])


def _gio(run: Run) -> str:
    if run.args[:1] not in (("trash",), ("remove",)):
        return run.passed_on()
    return run.start(["trash", *run.args[1:]], run.child(wrapper=True))


def _rimraf(run: Run) -> str:
    for word in () if run.has("--dry-run") else run.args:
        run.touch(Access.DELETE, word, recursive=True)
    return ""


def _patch(run: Run) -> str:
    if run.has("--dry-run"):
        return UNKNOWN
    if run.words[0] == "patch" and run.args:
        run.touch(Access.WRITE, run.args[0], How.IN_PLACE)
        return UNKNOWN
    text = run.read(run.value("--input") or "-", How.LOAD) or "".join(run.args)
    return run.script("patch", plain(text), run.child(run.value("--directory")))


def _formatter(files: Files, flags: str) -> Program:
    return Program(lambda run: _format(run, files, run.args), Syntax(flags))


def _formatters(subcommands: Mapping[str, Files], flags: str) -> Program:
    def act(run: Run) -> str:
        files = subcommands.get("".join(run.args[:1]))
        return _format(run, files, run.args[1:]) if files else UNKNOWN

    return Program(act, Syntax(flags))


def _format(run: Run, files: Files, operands: tuple[str, ...]) -> str:
    """Globs are skipped: they change layout all over, and aim at no one file."""
    return files.apply(run, tuple(path for path in operands if "*" not in path))


_WHEN_TOLD = dict.fromkeys(("--write", "--fix", "--in-place", "--autocorrect"), EDIT)
_ONLY_LOOKS: dict[str, Use | None] = dict.fromkeys(("--check", "--check-only", "--diff"))
_CONFIG = "-c|--config= --ignore-path= --ignore-pattern= --exclude= --rulesdir= --plugin= "

PROGRAMS = {
    "rm": _row(Files(DELETE), "-R|-r|--recursive -f|--force -d|--dir --no-preserve-root"),
    "rmdir unlink": _row(Files(DELETE)),
    "srm": _row(Files(DELETE), "-R|-r|--recursive"),
    "rimraf del-cli trash trash-put": Program(_rimraf),
    "gio": Program(_gio),
    "shred": _row(Files(EDIT, {"--remove": DELETE}), "-u|--remove=? -n|--iterations= -s|--size="),
    "truncate": _row(Files(EDIT), "-s|--size= -r|--reference="),
    "touch": _row(Files(MODE), "-d|--date= -t= -r|--reference="),
    "mkdir": _row(Files(FOLDER), "-p|--parents -m|--mode="),
    "chmod": Program(_chmod, Syntax("-R|--recursive --reference=", prefixes=True)),
    "chown chgrp": _row(Files(MODE, leading=("--reference",)), "-R|--recursive --reference="),
    "chattr chflags setfacl": _row(Files(MODE, leading=("-i", "-m", "-b")), "-R|--recursive -m="),
    "head tail": _row(Files(SHOW, selects=True), "-n|--lines= -c|--bytes= -f|--follow=? --pid="),
    "sort": _row(
        Files(SHOW, named={"--output": WRITE}, selects=True),
        "-o|--output= -k|--key= -t|--field-separator= -S= -T=",
    ),
    "uniq": Program(_uniq, Syntax("-f= -s= -w=")),
    "tac shuf less more most": _row(Files(SHOW, selects=True), "-n="),
    "cut": Program(_cut, Syntax("-d|--delimiter= -f|--fields= -b= -c=", prefixes=True)),
    "paste column join": _row(Files(SHOW), "-d= -s=?"),
    "bat batcat nl od hexdump hd strings fold fmt expand unexpand pr comm base32 basenc uuencode "
    "zcat bzcat xzcat zless view pygmentize xmllint envsubst": _row(Files(SHOW)),
    "iconv": _row(Files(SHOW, named={"--output": WRITE}), "-f= -t= -o|--output="),
    "diff sdiff colordiff delta": _row(
        Files(SHOW, {"--brief": LOAD}), "-r|--recursive -q|--brief -x|--exclude= -U= -I="
    ),
    "wc cmp md5sum md5 sha1sum sha256sum sha512sum shasum cksum b2sum": _row(Files(LOAD), "-a="),
    "grep egrep fgrep zgrep": Program(
        _search,
        Syntax(
            f"{_SEARCH_FLAGS} -R|-r|--recursive -L|--files-without-match --include= --exclude= "
            "--exclude-dir= --exclude-from= -d|--directories= -D|--devices= --label="
        ),
    ),
    "rg ag ack": Program(
        _search,
        Syntax(
            f"{_SEARCH_FLAGS} --iglob|-g|--glob= -t|--type= -T|--type-not= -r|--replace= "
            "-j|--threads= -M|--max-columns= -d|--max-depth= --ignore-file= --ignore= --sort="
        ),
    ),
    "sed": Program(_sed, Syntax("-I|-i|--in-place=? -e|--expression= -f|--file=", prefixes=True)),
    "sd": Program(lambda run: Files(EDIT).apply(run, run.args[2:], "".join(run.args[1:2]))),
    "awk gawk mawk nawk": Program(_awk, Syntax("-F= -v= -f|--file= -i|--include=")),
    "jq gojq jaq": Program(
        Files(SHOW, named={"--from-file": LOAD}, leading=("--from-file",)),
        Syntax("-f|--from-file= --arg== --argjson== --slurpfile== --rawfile== --indent="),
    ),
    "yq": Program(_yq, Syntax("-i|--in-place|--inplace -o|--output-format= -p= -I=")),
    "vi vim nvim nano pico emacs ed ex micro hx sudoedit dos2unix unix2dos": _row(
        Files(EDIT), "-c= --cmd= -u= -S="
    ),
    "patch apply_patch applypatch": Program(_patch, Syntax("-i|--input= -p= -d|--directory=")),
    "openssl": Program(
        Files(None, named={"-in": SHOW, "-key": LOAD, "-out": WRITE, "-keyout": WRITE}),
        Syntax("-in= -key= -out= -keyout=", single_dash=True),
    ),
    "ssh-keygen": Program(Files(None, named={"-f": LOAD}), Syntax("-f= -t= -b= -C= -N= -R=")),
    "ssh-add": _row(Files(LOAD), "-t="),
    "prettier eslint stylelint markdownlint oxlint gofmt goimports shfmt": _formatter(
        Files(None, _WHEN_TOLD), f"{_CONFIG} -w|--write"
    ),
    "clang-format autopep8 yapf": _formatter(Files(None, _WHEN_TOLD), "-i|--in-place"),
    "ruff": _formatters(
        {"format": Files(EDIT, _ONLY_LOOKS), "check": Files(None, _ONLY_LOOKS | _WHEN_TOLD)},
        f"{_CONFIG} --select= --ignore= --extend-select= --extend-exclude= --fixable= --unfixable= "
        "--line-length= --target-version= --output-format= -o|--output-file= --cache-dir= "
        "--range= --stdin-filename= --per-file-ignores= --fix-only|--fix",
    ),
    "biome": _formatters(
        dict.fromkeys(("format", "lint", "check"), Files(None, _WHEN_TOLD)),
        "--config-path= --only= --skip= --reporter= --apply|--write",
    ),
    "rubocop": _formatter(
        Files(None, _WHEN_TOLD),
        "-c|--config= --only= --except= -f|--format= -r|--require= -a|-A|--autocorrect",
    ),
    "black isort rustfmt": _formatter(
        Files(EDIT, _ONLY_LOOKS),
        f"{_CONFIG} -l|--line-length= --profile= --edition= --settings-path=",
    ),
}
