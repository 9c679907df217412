"""The scripts of `package.json`, as package managers and monorepo tools run them."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence

from policies.engine.effects import Command, How
from policies.engine.programs.budget import STEP
from policies.engine.programs.syntax import Syntax, program_name
from policies.engine.programs.tasks.job import Job
from policies.engine.programs.tasks.manifests import Manifest, manifest_for, members, read_manifest
from policies.engine.programs.tasks.trees import Node

_INSTALL = ("preinstall", "install", "postinstall", "preprepare", "prepare", "postprepare")
_PACK = ("prepack", "prepare", "postpack")
#: The scripts that a package manager's own subcommands run.
_LIFECYCLES = {
    **dict.fromkeys(("install", "i", "ci", "clean-install"), _INSTALL),
    "pack": _PACK,
    "publish": ("prepublishOnly", *_PACK, "publish", "postpublish"),
    "version": ("preversion", "version", "postversion"),
}
_NPM_SCRIPTS = {"t": "test", "tst": "test"} | {n: n for n in ("test", "start", "stop", "restart")}
_RUN = ("run", "run-script")
#: Subcommands that a script of the same name does not replace.
_SHARED = "add remove update upgrade link unlink exec dlx create init audit outdated why info"
_OWN = {
    "pnpm": f"{_SHARED} rm up list ls prune rebuild deploy setup store fetch import config env",
    "yarn": f"{_SHARED} up list cache config global check import node npm plugin set",
    "bun": f"{_SHARED} rm test build x pm patch repl",
}
_MANAGER = (
    "-C|--prefix|--cwd|--dir= -F|--filter= --registry= --loglevel= --reporter= --tag= --access= "
    "--otp= --cache= --omit= --workspace-concurrency= --env-file= -g|--global -h|--help"
)
_NPM = Syntax(f"{_MANAGER} -w|--workspace|--filter= -ws|--workspaces|--recursive --include=")
_SCRIPT_LAST = Syntax(flags_end_at=1)
_FOREACH = Syntax("--include|--from|--filter= --exclude= -j|--jobs=", flags_end_at=1)
_OTHERS = Syntax(
    f"{_MANAGER} -r|--workspaces|--recursive -w|--workspace-root",
    {
        "run-script|run": _SCRIPT_LAST,
        "workspaces": Syntax(subcommands={"foreach": _FOREACH, "run": _SCRIPT_LAST}),
        **dict.fromkeys(_LIFECYCLES, Syntax()),
    },
    flags_end_at=1,
)
_MONOREPO = Syntax(
    "-F|-p|--scope|--projects|--project|--filter= --ignore|--exclude= -t|--targets|--target= "
    "--cwd|--dir= --concurrency= -c|--configuration= --cache-dir= --output-logs= --log-order= "
    "--base= --head= --dry|--graph|-h|--help|--dry-run"
)
_PREFIXED = re.compile(r"(?:npm|pnpm|yarn|bun|node):(\S+)")


def _package_manager(job: Job) -> None:
    program = program_name(job.run.words[0])
    command = job.arguments(_NPM if program == "npm" else _OTHERS)
    flags, words = dict(command.flags), list(command.args)
    if "--help" in flags or "--global" in flags:
        return
    if program == "yarn" and words[:1] == ["workspace"]:
        flags["--filter"], words = tuple(words[1:2]), words[2:]
    elif program == "yarn" and words[:1] == ["workspaces"]:
        flags["--recursive"], words = (), words[2 if words[1:2] == ["foreach"] else 1 :]
    verb, *rest = words or ["install" if program == "yarn" and "--version" not in flags else ""]
    hooks = flags.get("--ignore-scripts") not in ((), ("true",))
    if "pkg" in words[:2] and verb in ("pkg", "pm"):
        _edit_scripts(job, _folder(job, flags), words[words.index("pkg") + 1 :])
        return
    if verb in _LIFECYCLES:
        # Given a package, an install runs none of the project's scripts; `version` needs one.
        runs = hooks and (verb in ("publish", "pack") or bool(rest) == (verb == "version"))
        for manifest in _packages(job, flags) if runs else ():
            for name in _LIFECYCLES[verb]:
                _run_one(job, manifest, name)
        job.whole = False
        return
    if verb in _RUN and rest:
        verb, *rest = rest
    elif verb in _NPM_SCRIPTS and program != "bun":
        verb = _NPM_SCRIPTS[verb]
    elif program == "npm" or verb in _OWN[program].split():
        return
    env = _npm_settings(command) if program == "npm" else {}
    for manifest in _packages(job, flags):
        _run_script(job, manifest, verb, rest[rest[:1] == ["--"] :], hooks, env)
    if not job.found and program != "npm" and verb in _TOOLS:
        job.start([verb, *rest], _folder(job, flags))


def _edit_scripts(job: Job, folder: str, words: Sequence[str]) -> None:
    """`npm pkg set scripts.a=…` adds to what is known of the manifest. A deleted one is empty."""
    settings = [word.removeprefix("scripts.") for word in words[1:] if word.startswith("scripts.")]
    if settings and words[0] in ("set", "delete"):
        scripts = dict(setting.partition("=")[::2] for setting in settings)
        text = json.dumps({"scripts": scripts}, ensure_ascii=False)
        job.run.write(job.resolve("package.json", folder), f"\n{text}\n", How.APPEND)


def _npm_settings(command: Command) -> dict[str, str]:
    """npm keeps the flags before `--` for itself, and hands them to the script as variables."""
    return {
        f"npm_config_{flag[2:].replace('-', '_')}": values[-1]
        for flag, values in command.flags.items()
        if values and flag not in ("--dir", "--filter")
    }


def _folder(job: Job, flags: Mapping[str, Sequence[str]]) -> str:
    if "--workspace-root" in flags:
        return job.run.scope.place.workspace
    return job.resolve("".join(flags.get("--dir", ())[-1:]) or ".")


def _packages(job: Job, flags: Mapping[str, Sequence[str]]) -> list[Manifest]:
    folder, filters = _folder(job, flags), list(flags.get("--filter", ()))
    filters += [f"!{name}" for name in flags.get("--exclude", ())]
    if not filters and "--recursive" not in flags:
        return list(filter(None, [manifest_for(job, folder)]))
    # There may be more packages than the session has seen.
    job.whole &= bool(filters) and not any(sign in "".join(filters) for sign in ("*", "!", "..."))
    return members(job, folder, filters, "--include-workspace-root" in flags)


def _run_script(
    job: Job,
    manifest: Manifest,
    name: str,
    arguments: Sequence[str] = (),
    hooks: bool = True,
    env: Mapping[str, str] | None = None,
) -> None:
    if hooks:
        _run_one(job, manifest, f"pre{name}", env=env)
    job.found |= _run_one(job, manifest, name, arguments, env)
    if hooks:
        _run_one(job, manifest, f"post{name}", env=env)


def _run_one(
    job: Job,
    manifest: Manifest,
    name: str,
    arguments: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
) -> bool:
    job.budget.spend(STEP // 10)
    script, source = manifest.scripts.get(name), manifest.source
    if not (script and script.text):
        return False
    text = f"{script.text} {shlex.join(arguments)}".rstrip()
    job.shell(text, source.at(script.line), job.scope(source.folder, env))
    return True


def _in_packages(job: Job, flags: Mapping[str, Sequence[str]], names: Sequence[str]) -> None:
    for manifest in _packages(job, {**flags, "--recursive": ()}):
        for name in names:
            _run_script(job, manifest, name)


def _turbo_or_lerna(job: Job) -> None:
    command = job.arguments(_MONOREPO)
    words = command.args[: command.separator]
    is_turbo = program_name(job.run.words[0]) == "turbo"
    if "--dry-run" in command.flags or not (is_turbo or words[:1] == ("run",)):
        return
    for word in words[words[:1] == ("run",) :]:
        package, _, name = word.rpartition("#")
        _in_packages(job, {"--filter": (package,)} if package else command.flags, [name])


def _nx(job: Job) -> None:
    command = job.arguments(_MONOREPO)
    flags = {flag: ",".join(values).split(",") for flag, values in command.flags.items()}
    match command.args[: command.separator]:
        case _ if "--dry-run" in flags:
            pass
        case ["run-many" | "affected", *more]:
            _in_projects(job, flags, [*flags.get("--target", ()), *more])
        case ["run", target, *_] if ":" in target:
            project, _, name = target.partition(":")
            _in_projects(job, {**flags, "--filter": [project]}, [name])
        case [name, project, *_]:
            _in_projects(job, {**flags, "--filter": [project]}, [name])


def _in_projects(job: Job, flags: Mapping[str, Sequence[str]], names: Sequence[str]) -> None:
    """Nx takes a project's targets from its `project.json`, and from its package's scripts."""
    _in_packages(job, flags, names)
    filters = [*flags.get("--filter", ()), *(f"!{name}" for name in flags.get("--exclude", ()))]
    for project in members(job, job.cwd, filters, file="project.json", key="targets"):
        for name in names:
            chosen = "".join(flags.get("--configuration", ())[-1:])
            if name not in project.scripts and ":" in name:
                name, _, chosen = name.rpartition(":")
            _nx_target(job, project, name, chosen, set())


def _nx_target(job: Job, project: Manifest, name: str, chosen: str, done: set[str]) -> None:
    if name in done or not (target := project.scripts.get(name)):
        return
    done.add(name)
    with job.budget:
        for other in target["dependsOn"].rows:
            _nx_target(job, project, other.text, chosen, done)
    configuration = target["configurations"][chosen or target["defaultConfiguration"].text]
    options = Node(target.entries | target["options"].entries | configuration.entries)
    folder = job.resolve(options["cwd"].text or ".", job.run.scope.place.workspace)
    rows = [*options["command"].rows, *options["commands"].rows]
    job.whole &= bool(rows)
    for row in rows:
        job.found, step = True, row if row.text else row["command"]
        text = step.text.replace("{projectRoot}", project.source.folder)
        job.shell(text, project.source.at(step.line), job.scope(folder))


def _run_matching(job: Job, manifest: Manifest, pattern: str, arguments: Sequence[str]) -> None:
    """`*` stands for one part of a name such as `build:css`, and `**` for any number."""
    names = [name for name in manifest.scripts if job.fits(name, pattern)]
    job.whole &= bool(names)
    for name in names:
        if "**" in pattern or name.count(":") == pattern.count(":"):
            _run_script(job, manifest, name, arguments)


def _run_all(job: Job) -> None:
    command = job.arguments(Syntax("--max-parallel= --npm-path="))
    if manifest := manifest_for(job, job.cwd):
        for pattern, *rest in filter(None, map(str.split, command.args[: command.separator])):
            _run_matching(job, manifest, pattern, [word for word in rest if word != "--"])


def _concurrently(job: Job) -> None:
    """Its own row reads the operands that are commands."""
    job.whole = False
    patterns = [found[1] for word in job.run.args if (found := _PREFIXED.match(word))]
    if patterns and (manifest := manifest_for(job, job.cwd)):
        for pattern in patterns:
            _run_matching(job, manifest, pattern.replace("*", "**"), ())


def _node(job: Job) -> None:
    if job.run.words[1:2] == ("--run",):
        command = job.arguments(Syntax("--run="))
        if manifest := manifest_for(job, job.cwd):
            _run_script(job, manifest, "".join(command.flags["--run"]), command.args, hooks=False)


def _deno(job: Job) -> None:
    command = job.arguments(Syntax("--cwd|--dir= -c|--config=", flags_end_at=2))
    if command.args[:1] != ("task",) or not command.args[1:]:
        return
    source = job.nearest(command.flags.get("--config") or ("deno.json", "deno.jsonc"), job.cwd)
    if manifest := read_manifest(job, source, "tasks") if source else manifest_for(job, job.cwd):
        _deno_task(job, manifest, command.args[1], command.args[2:], set())


def _deno_task(
    job: Job, manifest: Manifest, name: str, arguments: Sequence[str], done: set[str]
) -> None:
    if name in done or not (task := manifest.scripts.get(name)):
        return
    done.add(name)
    job.found = True
    with job.budget:
        for other in task["dependencies"].rows:
            _deno_task(job, manifest, other.text, (), done)
    script = task if task.text else task["command"]
    _run_one(job, Manifest(manifest.source, "", {name: script}), name, arguments)


_TOOLS = {
    "turbo": _turbo_or_lerna,
    "nx": _nx,
    "concurrently": _concurrently,
    **dict.fromkeys(("npm-run-all", "npm-run-all2", "run-s", "run-p"), _run_all),
}
RUNNERS = {
    "npm pnpm yarn bun": _package_manager,
    "lerna": _turbo_or_lerna,
    "node": _node,
    "deno": _deno,
    **_TOOLS,
}
