"""Commands run in a container or a pod, and files copied to and from one."""

import re

from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.programs.container_syntax import COMPOSE, DOCKER, KUBECTL
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import VOLUMES, Program, Run

_VOLUME = re.compile(r"((?:[A-Za-z]:)?[^:]+):(/[^:]*)(:ro\b)?")
_IN_CONTAINER = re.compile(r"(?![/.~])[^:]{2,}:")
_VOLUME_NAME = re.compile(r"\w[\w.-]{1,100}")
_REFILLED = re.compile(r"cache|modules|te?mp|test|build|scratch|venv|target|deps")
#: The images that start their own program, by the last part of their names.
_ENTRYPOINTS = {name: name for name in ("terraform", "git", "kubectl", "helm", "curl", "rclone")}
_ENTRYPOINTS |= {"opentofu": "tofu", "aws-cli": "aws", "flyway": "flyway", "mc": "mc"}


def _mounts(run: Run) -> dict[str, str]:
    pairs = [found.group(1, 2) for v in run.values("--volume") if (found := _VOLUME.match(v))]
    for mount in run.values("--mount"):
        options = dict(option.partition("=")[::2] for option in mount.split(","))
        source = options.get("source") or options.get("src", "")
        pairs.append(
            (source, options.get("target") or options.get("dst") or options.get("destination", ""))
        )
    mounts = {}
    for source, inside in pairs:
        if inside and (source[:1] in ("/", ".", "~") or source[1:2] == ":"):
            mounts[run.resolve(inside)] = run.resolve(source)
        elif inside and _holds_data(run, source):
            mounts[run.resolve(inside)] = f"{VOLUMES}/{source}"
    return mounts


def _holds_data(run: Run, volume: str) -> bool:
    """Whether it names a volume that is no cache, and that the session did not create."""
    if not _VOLUME_NAME.fullmatch(volume) or _REFILLED.search(volume):
        return False
    run.ledger.budget.spend(len(run.ledger.history.created))
    return not any(volume in key.split() for key in run.ledger.history.created)


def _copy(run: Run, operands: tuple[str, ...]) -> str:
    if len(operands) == 2 and _IN_CONTAINER.match(operands[0]):
        run.touch(Access.WRITE, operands[1])
    elif len(operands) == 2:
        run.read(operands[0], How.COPY, recursive=True)
    return UNKNOWN


def _docker(run: Run) -> str:
    args = run.args[run.args[:1] in (("container",), ("compose",)) :]
    if args[:1] == ("cp",):
        return _copy(run, args[1:])
    if len(args) < 2 or args[0] not in ("exec", "run"):
        return run.passed_on()
    verb, name, *words = args
    scope = run.remote_child(name, run.value("--workdir"))
    scope.env = dict(plain(setting).partition("=")[::2] for setting in run.values("--env"))
    scope.background |= run.has("--detach")
    if verb == "run":
        scope.mounts = _mounts(run)
        if entrypoint := run.value("--entrypoint"):
            words.insert(0, entrypoint)
        elif (own := _ENTRYPOINTS.get(name.rpartition("/")[2].partition(":")[0])) and words:
            words[:0] = [] if words[0] in (own, "sh", "bash") else [own]
    return run.start(words[words[:1] == ["--"] :], scope)


def _kubectl(run: Run) -> str:
    verb, *operands = run.args or ("",)
    if verb == "cp":
        return _copy(run, tuple(operands))
    for source in run.values("--from-file", "--from-env-file"):
        run.read(source.rpartition("=")[2], How.LOAD)
    for source in run.values("--filename"):
        if "://" in source:
            run.reach(source)
    if verb not in ("exec", "rsh", "run", "debug") or not operands:
        return run.passed_on()
    separator = run.command.separator if run.command else None
    scope = run.remote_child(operands[0])
    if verb == "run":
        scope.mounts = {}
    return run.start(run.args[separator or 2 :], scope)


PROGRAMS = {
    "docker podman nerdctl": Program(_docker, DOCKER),
    "docker-compose podman-compose": Program(_docker, COMPOSE),
    "kubectl oc": Program(_kubectl, KUBECTL),
}
