"""Where each part of a call works: its folder, its branch and its repository."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from policies.engine.effects import Command, Effects, PathEffect, ToolKind
from policies.engine.sites import hosted, pushes
from policies.engine.sites.folders import folder_of
from policies.engine.sites.site import Site
from policies.engine.sites.switching import Checkouts

_MOVES = frozenset({"cd", "pushd", "popd", "chdir", "set-location", "push-location"})


class Sites:
    """Worked out only for a call that some rule asks about."""

    def __init__(self, effects: Effects, spend: Callable[[int], object]) -> None:
        """`spend` is told of each piece of work, in steps."""
        self._effects, self._spend = effects, spend

    @cached_property
    def _of_commands(self) -> dict[Command, Site]:
        sites, checkouts = {}, Checkouts(self._effects)
        for command in self._effects.commands:
            self._spend(10 + len(command.words) + (len(command.text) + len(command.cwd)) // 64)
            folder = folder_of(command, self._effects.place)
            site = checkouts.site(folder)
            if command.program == "git" and command.args[:2] == ("worktree", "remove"):
                named = self._effects.place.at(folder).resolve("".join(command.args[2:3]))
                site = replace(checkouts.site(named), folder=folder, root=named)
            elif command.program == "git":
                site = pushes.aimed(site, command)
            elif command.program in hosted.CLIENTS:
                site = hosted.of_command(site, command)
            sites[command] = site
            checkouts.follow(command, folder)
        return sites

    def of_command(self, command: Command) -> Site:
        return self._of_commands.get(command) or self._at(folder_of(command, self._effects.place))

    def all_of(self, command: Command) -> list[Site]:
        """One for each folder that the command may run in."""
        site, place = self.of_command(command), self._effects.place
        others = (folder_of(replace(command, cwd=cwd), place) for cwd in command.other_folders)
        return [*(replace(site, folder=folder) for folder in others), site]

    def of_path(self, effect: PathEffect) -> Site:
        """For a file tool, which works in the folder of its file."""
        if self._effects.mcp and (site := self._hosted):
            return site
        return self._at(effect.path if effect.recursive else effect.path.rpartition("/")[0] or "/")

    @cached_property
    def of_call(self) -> list[Site]:
        effects = self._effects
        if effects.mcp and (site := self._hosted):
            return [site]
        working = [one for one in effects.commands if not (one.wrapper or one.program in _MOVES)]
        if working or effects.kind is ToolKind.SHELL:
            sites = [site for command in working for site in self.all_of(command)]
            return sites or [self._at(effects.place.cwd)]
        return [*map(self.of_path, effects.paths)] or [self._at(effects.place.cwd)]

    @cached_property
    def _hosted(self) -> Site | None:
        return hosted.of_mcp(self._effects)

    def _at(self, folder: str) -> Site:
        self._spend(10 + len(folder) // 64)
        return Checkouts(self._effects).site(folder)
