"""Programs that move contents from one path to another: copies, links, syncs and archives."""

import posixpath
import re
from collections.abc import Sequence

from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.paths import within
from policies.engine.programs.ledger import PICKED, plain
from policies.engine.programs.run import Program, Run
from policies.engine.programs.syntax import Syntax, parse

_REMOTE = re.compile(r"[a-z0-9]+://|(?:[^/\\:\s]{2,}|\ufffc):")
_TAR = Syntax(
    "-c|--create -x|--get|--extract -r|--append -u|--update -t|--list -f|--file= -C|--directory= "
    "-O|--to-stdout -T|--files-from= -X|--exclude-from= -I|--use-compress-program= --exclude= "
    "--strip-components= --transform= --remove-files"
)


def _targets(sources: Sequence[str], source: str, target: str, is_folder: bool) -> list[str]:
    """Where one source can land. Only the disk knows whether a bare name is a folder."""
    name = posixpath.basename(target)
    inside = f"{target}/{posixpath.basename(source.rstrip('/')).replace(PICKED, '')}"
    if is_folder or len(sources) > 1 or name in ("", ".", "..", "~") or "*" in source:
        return [inside]
    return [target] if "." in name[1:] or target.startswith("/dev/") else [target, inside]


def _operands(run: Run) -> tuple[Sequence[str], str]:
    if folder := run.value("--target-directory"):
        return run.args, folder
    return (run.args[:-1], run.args[-1]) if len(run.args) > 1 else ((), "")


def _copy(run: Run, how: How = How.PLAIN) -> str:
    sources, target = _operands(run)
    recursive, output = run.has("--recursive", "--archive"), ""
    for source in sources:
        shown = target in ("/dev/stdout", "/dev/tty", "/dev/stderr")
        contents = run.read(source, How.PLAIN if shown else How.COPY, recursive)
        output += contents if shown else ""
        if how is How.MOVE:
            run.touch(Access.DELETE, source, How.MOVE)
        paths = _targets(sources, source, target, run.has("--target-directory"))
        keeps_link = run.ledger.links and (how is How.MOVE or recursive or run.has("-P", "-d"))
        if keeps_link and (behind := run.ledger.links.get(run.resolve(source))):
            _make_link(run, paths, behind)
            continue
        for path in paths:
            run.touch(Access.WRITE, path, how, recursive, content=contents)
    return output


def _install(run: Run) -> str:
    if not run.has("--directory"):
        return _copy(run)
    for folder in run.args:
        run.touch(Access.WRITE, folder, How.FOLDER)
    return ""


def _link(run: Run) -> str:
    sources, target = _operands(run) if len(run.args) > 1 else (run.args, ".")
    for source in sources:
        paths = _targets(sources, source, target, run.has("--target-directory"))
        beside = run.has("--symbolic") and not run.has("--relative")
        _make_link(run, paths, plain(source) if beside else run.resolve(source))
    return ""


def _make_link(run: Run, paths: Sequence[str], behind: str) -> None:
    """`paths` are where it can land. A relative `behind` starts from the link's own folder."""
    links = [run.touch(Access.WRITE, path) for path in paths]
    link = links[-1] if _is_folder(run, links[0]) else links[0]
    if link and not run.scope.remote:
        run.ledger.link(link, run.scope.place.at(posixpath.dirname(link)).resolve(behind))


def _is_folder(run: Run, path: str) -> bool:
    """Whether there is any sign that a bare name is a folder."""
    effects = run.ledger.effects
    run.ledger.budget.spend(len(effects.paths))
    return (
        within(run.scope.place.cwd, path)
        or path in ("/tmp", run.scope.place.home)
        or path.endswith("/bin")
        or any(each.how is How.FOLDER and each.path == path for each in effects.paths)
        or any(known.startswith(f"{path}/") for known in run.ledger.known_paths())
    )


def transfer(run: Run, operands: Sequence[str], recursive: bool) -> str:
    """A copy in which either side can be on another host. Gives what is copied to `-`."""
    if len(operands) < 2:
        return UNKNOWN
    *sources, target = operands
    sends = bool(_REMOTE.match(target))
    moved = []
    for source in sources:
        if _REMOTE.match(source):
            contents = run.reach(source)
        else:
            contents = (
                run.upload(source, recursive) if sends else run.read(source, How.COPY, recursive)
            )
        moved.append(contents)
        if not sends and target != "-":
            # For rsync, `folder/` means the folder's contents.
            name = "." if source.endswith("/") else source.rpartition(":")[2]
            for path in _targets(sources, name, target, name == "."):
                run.touch(Access.WRITE, path, recursive=recursive, content=contents)
    if sends:
        run.reach(target, "".join(moved) or UNKNOWN)
    return "".join(moved) if target == "-" else UNKNOWN


def mirror_into(run: Run, target: str) -> None:
    """A mirroring copy deletes whatever its target holds and its source lacks."""
    if not _REMOTE.match(target):
        run.touch(Access.DELETE, target, recursive=True, filtered=True)


def _scp(run: Run) -> str:
    for key in run.values("-i"):
        run.read(key, How.LOAD)
    return transfer(run, run.args, run.has("-r"))


def _rsync(run: Run) -> str:
    if run.has("--dry-run", "--list-only") or len(run.args) < 2:
        return UNKNOWN
    transfer(run, run.args, run.has("--recursive", "--archive"))
    *sources, target = run.args
    if any(flag.startswith("--del") for flag in run.flags):
        for source in sources:
            mirror_into(run, f"{target}/{posixpath.basename(source.rpartition(':')[2])}")
    for source in sources if run.has("--remove-source-files") else ():
        if not _REMOTE.match(source):
            run.touch(Access.DELETE, source, How.MOVE, recursive=True)
    return UNKNOWN


def _pack(run: Run, archive: str, members: Sequence[str], removes: bool, folder: str = "") -> str:
    contents = []
    for member in members:
        path = member if member[:1] in ("/", "~") else posixpath.join(folder, member)
        contents.append(run.upload(path, recursive=True))
        if removes:
            run.touch(Access.DELETE, path, How.MOVE, recursive=True)
    packed = run.ledger.derived("".join(contents))
    if archive in ("", "-"):
        return packed
    run.write(archive, packed)
    return ""


def _unpack(run: Run, archive: str, folder: str) -> str:
    contents = run.read(archive or "-", How.COPY)
    run.touch(Access.WRITE, folder or ".", recursive=True, filtered=True)
    return run.ledger.derived(contents)


def _tar(run: Run) -> str:
    program, *words = run.words
    if words and words[0].isalpha():
        # The old style: `tar czf x.tgz` has its flags first, with no dash, and their values next.
        letters, rest = words[0], iter(words[1:])
        words = []
        for letter in letters:
            words += [f"-{letter}", next(rest, "")] if letter in "fCTXI" else [f"-{letter}"]
        words += rest
        parsed = parse(program, [program, *words], _TAR)
        run.args, run.flags = parsed.args, parsed.flags
        if run.command:
            run.command.args, run.command.flags = parsed.args, parsed.flags
    archive, folder = run.value("--file"), run.value("--directory")
    if run.has("--create", "--append", "--update"):
        listed = run.stdin.splitlines() if run.value("--files-from") == "-" else []
        return _pack(run, archive, [*run.args, *listed], run.has("--remove-files"), folder)
    return _unpack(run, archive, folder) if run.has("--extract") else UNKNOWN


def _zip(run: Run) -> str:
    end = next((at for at, word in enumerate(run.words) if word in ("-x", "--exclude")), None)
    excluded = set(run.words[end:]) if end else set()
    members = [member for member in run.args[1:] if member not in excluded]
    return _pack(run, "".join(run.args[:1]), members, run.has("--move"))


def _unzip(run: Run) -> str:
    return UNKNOWN if run.has("-l", "-t") else _unpack(run, "".join(run.args[:1]), run.value("-d"))


def _seven_zip(run: Run) -> str:
    verb, archive, *members = (*run.args, "", "")
    if verb in ("a", "u"):
        return _pack(run, archive, members, removes=False)
    return _unpack(run, archive, run.value("-o")) if verb in ("x", "e") else UNKNOWN


def _compressor(suffix: str) -> Program:
    def act(run: Run) -> str:
        if not run.args or run.has("--stdout", "--list", "--test"):
            return run.ledger.derived("".join(map(run.read, run.args)) or run.stdin)
        for source in run.args:
            target = source.removesuffix(suffix) if source.endswith(suffix) else source + suffix
            run.write(run.value("--output") or target, run.ledger.derived(run.upload(source)))
            if not run.has("--keep") and suffix != ".zst":
                run.touch(Access.DELETE, source, How.MOVE)
        return ""

    return Program(act, Syntax("-c|--stdout -k|--keep -l|--list -t|--test -o|--output="))


def _encrypt(run: Run) -> str:
    shown = run.has("--decrypt")
    contents = "".join(run.read(p, How.PLAIN if shown else How.COPY) for p in run.args)
    output = run.ledger.derived(contents or run.stdin)
    for target in run.values("--output"):
        run.write(target, output)
    return output


_INTO = "-t|--target-directory= -S|--suffix= -f|--force"

PROGRAMS = {
    "cp ditto": Program(_copy, Syntax(f"{_INTO} -R|-r|--recursive -a|--archive", prefixes=True)),
    "mv": Program(lambda run: _copy(run, How.MOVE), Syntax(_INTO, prefixes=True)),
    "ln": Program(_link, Syntax(f"{_INTO} -s|--symbolic -r|--relative", prefixes=True)),
    "install": Program(
        _install, Syntax(f"{_INTO} -d|--directory -m|--mode= -o|--owner= -g|--group=")
    ),
    "scp": Program(_scp, Syntax("-i= -P= -o= -F= -J= -l= -c= -S=")),
    "rsync": Program(
        _rsync,
        Syntax(
            "-a|--archive -r|--recursive -n|--dry-run -e|--rsh= -f|--filter= --exclude= --include= "
            "--exclude-from= --include-from= --files-from= --rsync-path= --chmod= --chown= --port= "
            "--link-dest= --backup-dir= --bwlimit= --timeout= --password-file="
        ),
    ),
    "tar bsdtar": Program(_tar, _TAR),
    "zip": Program(_zip, Syntax("-m|--move -P|--password=")),
    "unzip": Program(_unzip, Syntax("-d= -P=")),
    "7z 7za 7zz": Program(_seven_zip, Syntax("-o=? -p=? -t=? -x=?")),
    "gpg gpg2 age": Program(
        _encrypt,
        Syntax("-d|--decrypt -o|--output= -r|--recipient= -i|--identity= -u= --keyserver="),
    ),
    "gzip gunzip pigz": _compressor(".gz"),
    "bzip2 bunzip2": _compressor(".bz2"),
    "xz unxz": _compressor(".xz"),
    "zstd unzstd": _compressor(".zst"),
}
