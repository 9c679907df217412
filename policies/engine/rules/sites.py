"""The keys and variables about where a call works: `branch`, `repo`, `folder` and the like."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from policies.engine.checkouts import repo_name, standing
from policies.engine.effects import PathEffect
from policies.engine.history import History
from policies.engine.paths import Place, within
from policies.engine.rules.document import Node
from policies.engine.rules.matching import Scene, Subject, Test, command_of
from policies.engine.rules.metering import STEP
from policies.engine.rules.path_patterns import PathPattern, probe, spellings
from policies.engine.rules.patterns import Words, glob_source
from policies.engine.rules.problems import BadPattern
from policies.engine.sites import Sites
from policies.engine.sites.remotes import is_own_remote
from policies.engine.sites.site import EVERY, Site

_SiteTest = Callable[[Site, Scene], bool]


def _sites(subject: Subject, scene: Scene) -> Sequence[Site]:
    if Sites not in scene.memo:
        meter = scene.meter
        scene.memo[Sites] = Sites(scene.effects, lambda steps: meter.spend(steps * STEP))
    sites: Sites = scene.memo[Sites]
    if command := command_of(subject):
        return sites.all_of(command)
    return [sites.of_path(subject)] if isinstance(subject, PathEffect) else sites.of_call


class _Names:
    """Globs, less those that start with `!`. An unknown name fits none of them."""

    def __init__(self, node: Node, spell: Callable[[str], list[str]], generous: bool) -> None:
        globs: dict[bool, list[str]] = {False: [], True: []}
        for row in node.some():
            row.compiled(glob_source)
            for text in row.text().lower().removeprefix("!").split("|"):
                globs[row.text()[0] == "!"] += spell(text.strip())
        if not globs[False]:
            raise BadPattern(
                f'every `{node.key}` starts with `!`. Put "*" first to mean "all but".'
            )
        self._wanted, self._left_out = Words(globs[False]), Words(globs[True])
        self._generous = generous
        self._takes_every = generous or (EVERY in globs[False] and not globs[True])

    def fit(self, names: Sequence[str], scene: Scene) -> bool:
        scene.meter.spend(STEP * len(names) + sum(map(len, names)))
        return (any if self._generous else all)(self._fits(name.lower()) for name in names)

    def _fits(self, name: str) -> bool:
        if name == EVERY:
            return self._takes_every
        return bool(name) and name in self._wanted and name not in self._left_out


def _branch(node: Node, generous: bool) -> _SiteTest:
    names = _Names(node, lambda glob: [glob.removeprefix("refs/heads/")], generous)
    return lambda site, scene: names.fit(site.branches, scene)


def _repo_spellings(glob: str) -> list[str]:
    """People paste a remote's address, or write `owner/name` as `gh` takes it."""
    name = repo_name(glob) or glob.rstrip("/").removesuffix(".git")
    return [name, f"github.com/{name}"] if name.count("/") == 1 else [name]


def _repo(node: Node, generous: bool) -> _SiteTest:
    names = _Names(node, _repo_spellings, generous)
    return lambda site, scene: names.fit(site.repos, scene)


def _from_the_project(glob: str) -> str:
    """Unlike a file's name, a bare folder name is not looked for at every depth."""
    sign, glob = ("!", glob[1:]) if glob[0] == "!" else ("", glob)
    bare = not any(mark in glob for mark in "/\\~$") and glob not in (".", "**")
    return f"{sign}./{glob}" if bare else sign + glob


def _project(site: Site, place: Place) -> Place:
    """In a worktree, the project is that copy of it."""
    main = site.checkout.main
    if not main or not within(place.workspace, main):
        return place
    return replace(place, workspace=site.root + place.workspace[len(main) :])


def _folder(node: Node, generous: bool) -> _SiteTest:
    for row in node.some():
        row.compiled(lambda text: spellings(text.removeprefix("!")))
    pattern = PathPattern([_from_the_project(row.text()) for row in node.some()])

    def test(site: Site, scene: Scene) -> bool:
        scene.meter.spend(8 * STEP + 2 * len(site.folder))
        place = scene.effects.place
        return pattern.matches(
            probe(site.folder, place) + probe(site.folder, _project(site, place))
        )

    return test


def _has_own_branch(site: Site, history: History) -> bool | None:
    """Only an earlier call counts, or any push could make its own excuse."""
    if site.tags or not all(site.branches):
        return None
    created = standing(history, site.folder).created
    return all(name in created for name in site.branches)


def _is_own_checkout(site: Site, history: History) -> bool | None:
    if site.root in history.made:
        return True
    return False if site.root in history.checkouts else None


def _is(fact: Callable[[Site, History], bool | None]) -> Callable[[Node, bool], _SiteTest]:
    """What is unknown is neither true nor false."""

    def read(node: Node, generous: bool) -> _SiteTest:
        wanted = node.boolean()

        def test(site: Site, scene: Scene) -> bool:
            scene.meter.spend(STEP * (5 + len(site.branches)))
            return fact(site, scene.effects.history) is wanted

        return test

    return read


_READERS = {
    "branch": _branch,
    "repo": _repo,
    "folder": _folder,
    "own_branch": _is(_has_own_branch),
    "own_checkout": _is(_is_own_checkout),
    "own_remote": _is(is_own_remote),
    "others_work": _is(lambda site, _: any(name in site.checkout.theirs for name in site.branches)),
    "committed": _is(lambda site, _: site.checkout.committed),
}
SITE_KEYS = tuple(_READERS)


def site_tests(fields: Mapping[str, Node], generous: bool) -> tuple[Test, ...]:
    """One test for all the keys, so that they hold for the same command of a call."""
    tests = [read(fields[key], generous) for key, read in _READERS.items() if key in fields]

    def test(subject: Subject, scene: Scene) -> bool:
        fitting = (all(test(site, scene) for test in tests) for site in _sites(subject, scene))
        return (any if generous else all)(fitting)

    return (test,) if tests else ()


def _relative_folder(scene: Scene, subject: Subject) -> str:
    site = _sites(subject, scene)[-1]
    project = _project(site, scene.effects.place).workspace
    if not within(site.folder, project):
        return site.folder
    return site.folder[len(project) :].lstrip("/") or "."


def _branches(scene: Scene, subject: Subject) -> list[str]:
    names = (name for site in _sites(subject, scene) for name in site.branches)
    return list(filter(None, dict.fromkeys(names)))


SITE_VARIABLES: Mapping[str, Callable[[Scene, Subject], object]] = {
    "branch": lambda scene, subject: _sites(subject, scene)[-1].branches[0],
    "branches": _branches,
    "repo": lambda scene, subject: _sites(subject, scene)[-1].repos[0],
    "folder": _relative_folder,
}
