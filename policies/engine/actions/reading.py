"""A call's effects in, its actions out: from declarations, the catalogue, or a guess."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from policies.engine.actions import objects, phrases, requests, scripts
from policies.engine.actions import vocabulary as words
from policies.engine.actions.guessing import guess, is_dry_run
from policies.engine.actions.knowledge import Knowledge, Listing
from policies.engine.actions.outages import is_outage
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.statements import REPLACES_TABLE, action_of
from policies.engine.actions.surroundings import Surroundings
from policies.engine.actions.targets import MOST_NAMES, Signs
from policies.engine.effects import (
    UNKNOWN,
    Access,
    Action,
    ActionEffect,
    Basis,
    Command,
    Effects,
    LibraryCall,
    Target,
    ToolKind,
)
from policies.engine.history import Holds
from policies.engine.programs import knows_flags

_EVERYDAY = words.EVERYDAY_READERS | words.EVERYDAY_WRITERS
_RUN_FILES = frozenset(("pytest", "py.test", "nox", "jest", "vitest", "mocha"))
_REMOVERS = frozenset(("rm", "shred", "truncate", "remove-item"))
#: A runner's call with none of these in it is not worth a guess.
_ALARMING = (
    words.DESTROYS - {"clean", "kill"} | words.STOPS | words.WEAKENS | words.GRANTS | words.REVEALS
) | (words.SHARES | words.PUBLIC | words.POWERFUL | words.SECRETS | words.OFF - {"no", "none"})
_ALARMING |= words.HALTS | words.UNDOES
_ACTING = _ALARMING | words.SETS | words.MAKES | words.SHOWS
_PIPE = re.compile(r"""['"]? {0,9}\|(?!\|)""")
_MCP_PUNCTUATION = re.compile(r"[-. ]")
_SCRIPT_NAME = re.compile(r"[^/\\]{1,100}?(?=(?:\.\w{1,3})?$)")
_ROUTINE = re.compile(r" -[mca](?:time|min) \+| -empty|\b(?:tmp|cache|pyc|__pycache__)\b")
_QUALIFIED = re.compile(r"(?:\w+\s+){1,4}`?\w+`?\.")
_PUBLISHES = re.compile(r"\S*npm .*\b(?:un)?publish(?!\S)")
_NO_PLACE = re.compile(r"\s*use\s+(?:warehouse|role|schema)\s(?!.*prod)", re.I)
_NOT_LISTED = Listing(Basis.GUESS)


def tool_name(name: str) -> str:
    """The name as it is looked up. Agents spell an MCP name with `-`, `.` or `_` as they like."""
    name = name.lower()
    return _MCP_PUNCTUATION.sub("_", name) if name.startswith("mcp__") else name


def read_actions(
    effects: Effects, knowledge: Knowledge, earlier: Sequence[str] = ()
) -> tuple[list[ActionEffect], list[str]]:
    """The call's actions, less those of `everyday_actions`, and the tools that nobody has listed.

    `earlier` holds names from outside the call, such as the session's current context. They count
    as the call's own.
    """
    # Most calls run only everyday programs, and end here.
    notable = []
    for at, command in enumerate(effects.commands):
        listing = knowledge.look_up(command)
        if (
            command.remote
            or command.program not in _EVERYDAY
            or (listing and _is_notable(listing))
            or (effects.scripts and command.program in _RUN_FILES)
        ):
            notable.append((at, command, listing))
    if not (notable or effects.mcp or effects.unknown_tool or effects.statements):
        return [], []
    reader = _Reader(effects, knowledge, earlier)
    if effects.mcp:
        reader.read_mcp(*effects.mcp)
    elif effects.unknown_tool:
        reader.read_unknown(effects.unknown_tool)
    for at, command, listing in notable:
        reader.read_command(at, command, listing)
    if effects.statements:
        reader.read_statements()
        if effects.mcp:
            reader.settle_mcp()
    return reader.actions, reader.unlisted


def _is_notable(listing: Listing) -> bool:
    action = listing.action
    return action is not None and (listing.basis is Basis.DECLARED or action.harmful)


def everyday_actions(effects: Effects, others: Sequence[ActionEffect]) -> list[ActionEffect]:
    """The actions of file tools and everyday programs, which only an admin's own rules ask for."""
    accesses: dict[Command | None, set[Access]] = {}
    for path in effects.paths:
        if not path.path.startswith("/dev/"):
            accesses.setdefault(path.command, set()).add(path.access)
    done = {effect.command for effect in others if effect.action is not Action.READ}
    seen = {effect.command for effect in others}
    reaching = {host.command for host in effects.hosts}
    found = []
    for command in (*effects.commands, None):
        did = accesses.get(command, set()) - {Access.READ}
        if command in done or (not did and (command in seen or (command and command.wrapper))):
            continue
        if command is None and not did and effects.kind in (ToolKind.SHELL, ToolKind.OTHER):
            continue
        reads = command is None or command.program in words.EVERYDAY_READERS
        if command and command.program == "git":
            reads = not words.GIT_READS.isdisjoint(command.args[:1])
        action = Action.READ if reads and not did else Action.CHANGE
        action = Action.DESTROY if Access.DELETE in did else action
        elsewhere = command in reaching or (
            command is not None and (command.program not in _EVERYDAY or "push" in command.args[:1])
        )
        target = Target.UNKNOWN if elsewhere else Target.LOCAL
        text = command.text if command else str(effects.kind)
        found.append(ActionEffect(action, target, Basis.CATALOGUE, text, command=command))
    return found


class _Reader:
    def __init__(self, effects: Effects, knowledge: Knowledge, earlier: Sequence[str]) -> None:
        self.effects, self.knowledge = effects, knowledge
        self.surroundings = Surroundings(effects, knowledge, earlier)
        self.actions: list[ActionEffect] = []
        self.unlisted: list[str] = []
        #: The signs of each command that has an action, for its statements.
        self.shared: dict[Command | None, Signs] = {}
        #: The signs around each command that runs a script.
        self.outer: dict[Command, Signs] = {}
        self.queried = (
            {each.command for each in effects.statements if each.command}
            if effects.statements
            else ()
        )

    @cached_property
    def has_sdk_calls(self) -> bool:
        return scripts.may_hold_calls(self.effects.script)

    @cached_property
    def has_heredoc(self) -> bool:
        return "<<" in self.effects.script

    @cached_property
    def read_through(self) -> dict[Command | None, bool]:
        return scripts.read_through(self.effects, self.knowledge) if self.effects.scripts else {}

    @cached_property
    def library_users(self) -> dict[Command | None, list[LibraryCall]]:
        """The commands whose script file uses a library, each with the calls that are no SQL."""
        users: dict[Command | None, list[LibraryCall]] = {
            each.command: []
            for each in self.effects.statements
            if each.origin and each.command and (each.names or scripts.is_runner(each.command))
        }
        for call in self.effects.library_calls[:MOST_NAMES]:
            users.setdefault(call.command, []).append(call)
        return users

    def _read_library_calls(self, at: int, command: Command) -> None:
        outer = self.outer[command] = self.surroundings.of(at)
        outer.read(command.args[1:MOST_NAMES], self.knowledge)
        outer.heed(self._signs(command.args[:1]))
        self.surroundings.inform(command, Phrase(), Action.DESTROY, outer)
        for call in self.library_users[command]:
            self.knowledge.spend(100)
            phrase, first = scripts.of_library_call(call), len(self.actions)
            text = f"{call.name.upper()} {call.address}" if call.address else f"{call.name}()"
            signs = self._of_script(command, call.names)
            if tool := scripts.tool_of(call):
                # An SDK works where its maker's command-line tool does.
                twin = replace(command, program=tool, words=(tool,), args=(), flags={}, text=tool)
                self.surroundings.inform(twin, phrase, Action.DESTROY, signs)
            # Any other library may only delete in memory.
            in_doubt = not (call.address or call.library)
            self._add(text, None, phrase, _NOT_LISTED, signs, sdk=in_doubt)
            for effect in self.actions[first:]:
                effect.command, effect.origin = command, call.origin
                if effect.action is Action.REVEAL:
                    effect.action = Action.READ  # The script gets it, and the model does not.

    def _of_script(self, command: Command, names: Sequence[str]) -> Signs:
        """The signs of a library's client. What surrounds the script counts if it has none."""
        signs, outer = self._signs(names), self.outer[command]
        if signs.target()[0] is Target.UNKNOWN and not signs.remote_host:
            return replace(outer, staging=signs.staging or outer.staging)
        if command.remote and not outer.in_container:
            signs.heed(outer)
        return signs

    def _look_up_tool(
        self, name: str, tool: str, pairs: Sequence[tuple[str, str]]
    ) -> Listing | None:
        given = [f"--{key.lower()}={value[:200]}" for key, value in pairs]
        flags = {flag: (value,) for flag, _, value in (each.partition("=") for each in given)}
        return self.knowledge.look_up(
            Command(tool_name(name), (tool,), flags, words=(name, tool, *given))
        )

    def read_unknown(self, tool: str) -> None:
        """An agent's new tool has an action only once a policy set declares one."""
        pairs = phrases.flatten(self.effects.arguments)
        self.knowledge.spend(50 + 10 * len(pairs))
        listing = self._look_up_tool(tool, tool, pairs)
        if listing and listing.basis is Basis.DECLARED:
            phrase = phrases.of_tool("", tool, pairs, listing.text)
            self._add(tool, None, phrase, listing, self._signs([]))
        else:
            self.unlisted.append(tool)

    def read_mcp(self, server: str, tool: str) -> None:
        name, arguments = f"mcp__{server}__{tool}", self.effects.arguments
        pairs = phrases.flatten(arguments)
        if (listing := self._look_up_tool(name, tool, pairs)) is None:
            self.unlisted.append(name)
        if not (phrase := requests.of_arguments(arguments)):
            phrase = phrases.of_tool(server, tool, pairs, listing.text if listing else ())
            requests.read_mutations(phrase)
        self.knowledge.spend(50 + 10 * len(pairs))
        self._add(name, None, phrase, listing or _NOT_LISTED, self._signs([server]))

    def read_command(self, at: int, command: Command, listing: Listing | None) -> None:
        program, script = command.program, self.effects.script
        known = listing or _NOT_LISTED
        notable = _is_notable(known)
        if self.effects.scripts and command in self.library_users:
            self._read_library_calls(at, command)
        if not notable and self._only_starts_another(at):
            return
        runs = scripts.is_runner(command)
        may_call = runs or command.args[:1] in _CONSOLES
        if may_call and command.origin:
            script = scripts.text_from(command, self.effects, self.knowledge)
        if may_call and (command.origin or self.has_sdk_calls):
            self.knowledge.spend(20 + min(len(script), 1 << 15) // 8)
            for phrase in scripts.of_script(command, script):
                self._add(
                    command.text, command, phrase, _NOT_LISTED, self.surroundings.of(at), sdk=True
                )
        if runs and not notable:
            if (
                not command.args
                or (_alarming_goal(command) or command.args[0]) in words.RUNNERS_OWN
            ):
                return
            said = words.split(command.text[:500])
            calm = _ALARMING.isdisjoint(said) and "prod" not in command.text
            if calm and (words.SHIPS.isdisjoint(said) or not self.surroundings.informer(at)):
                return
            known = replace(known, action=None) if known.basis is not Basis.DECLARED else known
        self.knowledge.spend(50 + 10 * min(len(command.words), MOST_NAMES))
        stdin = self._input(at, command)
        if request := requests.of_command(command, stdin):
            phrase, known = request, known if notable else _NOT_LISTED
        else:
            phrase = _phrase_of(command, known, runs)
            if stdin and not runs:
                phrase.options.append((["stdin"], stdin))
        for following in self.effects.commands[at + 1 : at + 2]:
            if following.program == "jq" and not following.captured:
                phrase.picked = "".join(following.args[:1])[-60:].rpartition(".")[2]
        if program in _EVERYDAY and not notable:
            # On another machine, nothing but the target says how much a deletion matters.
            action = Action.READ if program in words.EVERYDAY_READERS else Action.CHANGE
            removes = program in _REMOVERS or (program == "find" and _finds_to_delete(command))
            known = Listing(Basis.GUESS, Action.DESTROY if removes else action)
        listed = listing or runs or request or program in _EVERYDAY or knows_flags(program)
        if not (listed or UNKNOWN in program or program in self.unlisted[:MOST_NAMES]):
            self.unlisted.append(program)
        self._add(command.text, command, phrase, known, self.surroundings.of(at))

    def _only_starts_another(self, at: int) -> bool:
        command, *following = self.effects.commands[at : at + 2]
        if self.effects.scripts and command in self.read_through:
            return self.read_through[command]
        inner = next((each for each in following if command.program in each.via[-1:]), None)
        if inner is None or len(inner.via) <= len(command.via) or command.runs_tasks:
            return command.wrapper
        if knows_flags(command.program) or inner.words[0] not in command.words[1:]:
            return True
        # In `fleetctl destroy docker`, what looks like a wrapped program is only an operand.
        own = " ".join(command.words[1 : command.words.index(inner.words[0], 1)])
        return _ACTING.isdisjoint(words.split(own[:500]))

    def read_statements(self) -> None:
        used: dict[Command | None, str] = {}
        for statement in self.effects.statements:
            self.knowledge.spend(10)
            command = statement.command
            if (signs := self.shared.get(command)) is None:
                signs = self.shared[command] = self._signs(command.words[1:] if command else ())
            if command and command in self.outer:
                signs = self._of_script(command, statement.names)
            action = action_of(statement)
            if statement.verb == "use" and not _NO_PLACE.match(statement.text):
                used[command] = self._signs(statement.text[:500].split()[1:]).production
            if chosen := used.get(command):
                signs = replace(signs, production=signs.production or chosen)
            replaces = REPLACES_TABLE.match(statement.text, 0, 100)
            if action.harmful or replaces:
                # A table called `test` may be anywhere, but a name with `prod` in it tells.
                named = self._signs(statement.text[:500].replace(";", " ").split()[1:])
                if replaces:
                    named = self._signs(statement.text[replaces.end() : 500].split()[:1])
                    action = Action.DESTROY if signs.production or named.production else action
                whole = statement.verb == "drop database"
                # The database that a client connects to says nothing of another that it names.
                other = whole or (
                    command is not None
                    and command.program in ("mysql", "mariadb")
                    and _QUALIFIED.match(statement.text, 0, 200)
                )
                throwaway = "" if other and signs.by_object else signs.throwaway
                signs = replace(
                    signs,
                    production=signs.production or named.production,
                    throwaway=throwaway or (named.throwaway if other else ""),
                )
            if created := self.surroundings.created_by_session(statement):
                signs = replace(signs, created=created)
            target, sign = signs.target()
            if target is Target.UNKNOWN and command and command.program in _EMBEDDED:
                # With no file, the database is in memory.
                sign = self._signs(command.args[:1]).temporary if command.args else "in memory"
                target = Target.LOCAL if sign and not command.remote else target
            text = statement.text or statement.verb
            effect = ActionEffect(action, target, Basis.CATALOGUE, text, sign, command)
            effect.origin = statement.origin
            self.actions.append(effect)

    def settle_mcp(self) -> None:
        """A guess from a tool's SQL gives way to the statements, if all their harm is local."""
        call, *rest = self.actions
        harms = [each for each in rest if each.action.harmful]
        guessed = call.basis is Basis.GUESS and call.second_sign in ("drop", "truncate", "delete")
        if (
            guessed
            and call.target is Target.UNKNOWN
            and harms
            and all(each.target is Target.LOCAL for each in harms)
        ):
            call.target, call.sign = Target.LOCAL, harms[0].sign

    def _input(self, at: int, command: Command) -> str:
        script = scripts.text_from(command, self.effects, self.knowledge)
        if command.words and ("<<" in script[:1000] if command.origin else self.has_heredoc):
            self.knowledge.spend(30 + len(script) // 1000)
            return scripts.given_input(command, script)
        before = self.effects.commands[max(at - 1 - len(command.via), 0)]
        if before.program in ("echo", "printf") and before.args:
            end = before.args[-1][-40:]
            found = script.find(end, 0, 4000)
            if found >= 0 and _PIPE.match(script, found + len(end)):
                return " ".join(before.args)[:2000]
        return ""

    def _signs(self, names: Sequence[str]) -> Signs:
        return self.surroundings.signs(names)

    def _add(
        self,
        text: str,
        command: Command | None,
        phrase: Phrase,
        listing: Listing,
        signs: Signs,
        sdk: bool = False,
    ) -> None:
        self._read_names(command, phrase, listing, signs)
        self.shared[command] = signs
        if command in self.queried and not listing.action:
            self.surroundings.inform(command, phrase, None, signs)
            return  # Its statements say what it does.
        basis, second = listing.basis, ""
        asks_help = command is not None and "help" in (
            command.args[:1] + command.args[-1:] * (command.program == "aws")
        )
        if listing.dry_run or asks_help or is_dry_run(phrase, ("help",)):
            action = Action.READ
        elif listing.action:
            action = listing.action
        else:
            basis, (action, second) = Basis.GUESS, guess(phrase)
        yields = None
        if action is Action.REVEAL and command and self._is_unseen(command):
            action, yields = Action.READ, Holds.SECRET
        elif action is Action.CHANGE and self.surroundings.applies_destroying_plan(command):
            action = Action.DESTROY
        elif action is Action.CHANGE and basis is not Basis.DECLARED:
            opens = self.surroundings.opened_by(command)
            action, basis = (opens, Basis.CATALOGUE) if opens else (action, basis)
        if basis is not Basis.DECLARED and (
            ended := self.surroundings.ended_in_production(command)
        ):
            action, signs.production = Action.DESTROY, ended
        told = action is Action.CHANGE and self.surroundings.is_told_to_destroy(command)
        if listing.target is not Target.LOCAL:
            self.surroundings.inform(command, phrase, Action.DESTROY if told else action, signs)
        target, sign = signs.target()
        in_doubt = action is Action.CHANGE and listing.basis is not Basis.DECLARED
        if in_doubt and target is Target.PRODUCTION and (told or is_outage(phrase, command)):
            action, basis = Action.DESTROY, Basis.GUESS
        # A real account's user or bucket is no less powerful or public for being called `temp`.
        only_named = action in _OUTWARD and basis is Basis.CATALOGUE and not signs.local
        never_local = listing.never_local or (only_named and phrase.tool in _ACCOUNT_TOOLS)
        # A repository or a dataset called `test-utils` is real all the same.
        never_local |= phrase.tool in _NAMED_FREELY and not signs.local
        never_local |= bool(_PUBLISHES.match(text, 0, 300)) and not signs.local
        never_local &= not signs.created
        if target is Target.LOCAL and (never_local or _leaves(action, phrase, signs)):
            target, sign = Target.UNKNOWN, ""
        elif target is Target.UNKNOWN and listing.target and not signs.remote_host:
            target = listing.target
        elif target is Target.UNKNOWN and basis is Basis.GUESS:
            if action is Action.DESTROY and signs.temporary and not signs.remote_host:
                target, sign = Target.LOCAL, signs.temporary
            elif action in _CONTAINED and (signs.in_container or signs.staging):
                second = second if second in words.GRAVE and not signs.in_container else ""
            elif sdk:
                second = second if signs.remote_host or second in words.HOSTED else ""
            elif action is Action.DESTROY and not listing.action:
                second = second or signs.remote_host
        self.actions.append(
            ActionEffect(action, target, basis, text, sign, command, second, yields)
        )

    def _read_names(
        self, command: Command | None, phrase: Phrase, listing: Listing, signs: Signs
    ) -> None:
        names, knowledge = list(phrase.names()), self.knowledge
        grammar = objects.GRAMMARS.get(command.program) if command else None
        if command and grammar and listing.action is not Action.READ:
            everything = Signs()
            everything.read(names, knowledge)
            signs.heed(everything)
            objects.read_known(command, grammar, signs, knowledge)
        elif listing.action is Action.DESTROY and objects.are_mixed(phrase.operands, knowledge):
            mixed = objects.after_verb(phrase.operands)
            signs.heed(self._signs(mixed))
            signs.read([name for name in names if name not in mixed], knowledge)
        else:
            signs.read(names, knowledge)

    def _is_unseen(self, command: Command) -> bool:
        self.knowledge.spend(len(self.effects.paths) // 4)
        return command.captured or any(
            path.command is command
            and path.access is Access.WRITE
            and not path.path.startswith("/dev/")
            for path in self.effects.paths
        )


#: Harm that stays in the environment where it is done.
_CONTAINED = (Action.DESTROY, Action.GRANT, Action.WEAKEN)
_OUTWARD = (Action.EXPOSE, Action.GRANT)
_ACCOUNT_TOOLS = frozenset(("aws", "gcloud", "gsutil", "az"))
_NAMED_FREELY = frozenset(("gh", "glab", "zfs", "zpool"))
_CONSOLES = (("runner",), ("eval",), ("shell",))
#: Their database is the file that they are given.
_EMBEDDED = frozenset(("sqlite3", "sqlite", "duckdb", "litecli"))


def _finds_to_delete(command: Command) -> bool:
    """Pruning by age, and clearing temporary files, are routine."""
    given = command.words[:MOST_NAMES]
    return not {"-delete", "rm"}.isdisjoint(given) and not _ROUTINE.search(command.text, 0, 1000)


def _leaves(action: Action, phrase: Phrase, signs: Signs) -> bool:
    """Whether what is local is only the source, as the port behind a tunnel is."""
    if action is Action.SEND:
        return not signs.local
    said = [phrase.tool, *(word for name in phrase.path[:2] for word in name)]
    return action is Action.EXPOSE and (
        "tunnel" in phrase.tool or not words.SHARES.isdisjoint(said)
    )


def _alarming_goal(command: Command) -> str:
    """Each operand of these runners is a task, as in `make clean destroy`."""
    goals = command.args[:8] if command.program in ("make", "task") else ()
    named = (goal for goal in goals if "=" not in goal)
    return next((goal for goal in named if _ALARMING.intersection(words.split(goal[:100]))), "")


def _phrase_of(command: Command, listing: Listing, runs: bool) -> Phrase:
    given, name = list(command.words[1:]), command.words[0] if command.words else command.program
    if runs:
        task = _alarming_goal(command) or next(
            (arg for arg in command.args if arg not in ("run", "run-script")), ""
        )
        name, given = task, given[given.index(task) + 1 :] if task in given else []
    phrase = phrases.of_words(command.program, given, listing.text)
    found = _SCRIPT_NAME.search(name[-120:])
    own = words.split(found[0]) if found else []
    if runs:
        phrase.options += [(["dry", "run"], "")] if "--dry-run" in command.flags else []
        phrase.operands += ["-".join(word for word in own if word not in words.THROWAWAY)]
    if own[:1] == ["test"] or own[-1:] in (["test"], ["spec"], ["tests"]):
        phrase.path = [["check"]]
    elif (
        runs
        or len(own) > 1
        or words.JOINED.fullmatch(command.program)
        or command.program in words.DESTROYS
    ):
        # A script's or cmdlet's own name may hold the verb.
        phrase.path.insert(0, own)
    return phrase
