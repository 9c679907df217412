"""The scripts of `package.json` and its like, and which of a monorepo's packages a filter picks."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from policies.engine.paths import within
from policies.engine.programs.tasks.job import Job, Source, upwards
from policies.engine.programs.tasks.trees import Node, read_json

#: Folders that belong to the package above them. Any other may hold a package that is not known.
_PLAIN_FOLDERS = frozenset(
    {"src", "lib", "test", "tests", "__tests__", "spec", "scripts", "bin", "config", "public"}
    | {"dist", "build", "prisma", "db", "migrations", "supabase"}
)


@dataclass(frozen=True, slots=True)
class Manifest:
    source: Source
    name: str
    scripts: dict[str, Node]


def read_manifest(job: Job, source: Source, key: str = "scripts") -> Manifest:
    document = read_json(source.text, job.budget)
    scripts = document[key].entries
    if source.partial or not source.text.lstrip().startswith(("{", "/")):
        # A piece of the file may begin among its scripts.
        loose = {name: node for name, node in document.entries.items() if not node.entries}
        scripts = {name: loose[name] for name in loose.keys() - {"name", "version"}} | scripts
    return Manifest(source, document["name"].text, dict(sorted(scripts.items())))


def manifest_for(job: Job, folder: str, name: str = "package.json") -> Manifest | None:
    """The manifest that a package manager started in this folder finds."""
    below = ""
    for each in upwards(folder):
        if source := job.source(name, each):
            return read_manifest(job, source) if not below or below in _PLAIN_FOLDERS else None
        below = posixpath.basename(each)
    return None


def members(
    job: Job,
    folder: str,
    filters: Sequence[str],
    with_root: bool = False,
    file: str = "package.json",
    key: str = "scripts",
) -> list[Manifest]:
    """The known packages of the monorepo around a folder that the filters pick; all with none."""
    workspace = job.run.scope.place.workspace
    root = workspace if within(folder, workspace) and filters else folder
    wanted = [each for each in filters if each[:1] != "!"]
    unwanted = [each[1:] for each in filters if each[:1] == "!"]
    found = []
    for path in job.run.ledger.known_paths():
        if not path.endswith(f"/{file}") or not within(path, root) or "/node_modules/" in path:
            continue
        if source := job.source(path):
            manifest = read_manifest(job, source, key)
            picked = any(_picks(job, each, manifest, folder) for each in wanted)
            picked = picked if wanted else with_root or source.folder != root
            if picked and not any(_picks(job, each, manifest, folder) for each in unwanted):
                found.append(manifest)
    return found


def _picks(job: Job, selector: str, manifest: Manifest, folder: str) -> bool:
    """A package's dependents and dependencies, which `...` adds, are not known."""
    selector = selector.removeprefix("...").removesuffix("...").strip("{}")
    home = manifest.source.folder
    names = (manifest.name, manifest.name.rpartition("/")[2])
    if any(name and job.fits(name, selector) for name in names):
        return True
    if not manifest.name and posixpath.basename(home) == selector.rpartition("/")[2]:
        return True
    path = job.resolve(selector or ".", folder)
    return job.fits(home, path) or posixpath.dirname(home) == path
