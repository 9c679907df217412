"""What a rule needs in order to work, and so what a lock on it has to hold too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from policies.engine.rules.index import Index
from policies.engine.rules.matching import Clause
from policies.engine.rules.model import PolicySet, Rule
from policies.engine.rules.patterns import has_glob, word_pattern

#: The marks that every session gets, whichever rules are on.
SECRET_READ, UNTRUSTED_TEXT = "secret-read", "untrusted-text"
#: The built-in rules that find nothing where only metadata is stored.
READ_STORED_TEXT = frozenset(
    f"analysis.{name}" for name in ("injection", "exfiltration", "probing", "privilege")
)
#: The built-in rules that work on what another one leaves.
BUILT_ON: Mapping[str, str] = {"memory.restore": "memory.save", "session.usage": "session.review"}
#: It stops what is too large to read. Without it, padding would take a call past any rule.
_OVER_LIMIT = "shell.over-limit"


def raises_findings(rule: Rule) -> bool:
    return rule.check and (rule.id.startswith("analysis.") or rule.id == "session.review")


def marks_set_by(rule: Rule) -> tuple[str, ...]:
    """A finding marks its session with its rule's id."""
    if raises_findings(rule):
        return (rule.id, SECRET_READ) if rule.id == "analysis.secret" else (rule.id,)
    return (rule.mark,) if rule.mark else ()


def setters_of_marks(rules: Iterable[Rule]) -> dict[str, list[Rule]]:
    found = defaultdict(list)
    for rule in rules:
        for mark in marks_set_by(rule):
            found[mark].append(rule)
    return dict(found)


def marks_in(clauses: Iterable[Clause]) -> list[str]:
    return [word.text for clause in clauses for word in clause.terms if word.key == "marks"]


def names_mark(globs: Iterable[str], mark: str) -> bool:
    return any(mark in word_pattern(glob) if has_glob(glob) else mark == glob for glob in globs)


class Locks:
    """The rules that some baselines lock, with all that those rules depend on."""

    def __init__(self, builtin: Index, baselines: tuple[PolicySet, ...]) -> None:
        self.patterns = [lock.pattern for one in baselines for lock in one.locks]
        #: Each rule that is locked only because another needs it, with that one's id.
        self.needed_by: dict[Rule, str] = {}
        excusing: list[str] = []
        rules = [*(rule for one in baselines for rule in one.rules), *builtin.rules]
        tunings = [each for one in baselines for each in one.tunings if marks_in(each.unless)]
        setters = setters_of_marks(rules)
        locked = [rule for rule in rules if self._names(rule)]
        known = set(locked)
        for rule in locked:  # it grows, since what is needed has needs of its own
            tuned = [each for each in tunings if rule.is_named_by(each.target.pattern)]
            excuses = marks_in([*rule.unless, *(one for each in tuned for one in each.unless)])
            asked = rule.when.marks if rule.when else ()
            excusing += [*excuses, *(asked if rule.when and rule.when.negates else ())]
            needed = [builtin.by_id[id] for id in _built_on(rule) if id in builtin.by_id]
            if globs := [*marks_in(rule.match), *excuses, *asked]:
                for mark in [mark for mark in setters if names_mark(globs, mark)]:
                    needed += setters.pop(mark)
            for other in needed:
                if other not in known:
                    known.add(other)
                    locked.append(other)
                    self.needed_by[other] = self.needed_by.get(rule, rule.id)
        #: Of the baselines' rules and the built-in ones.
        self.rules = frozenset(locked)
        self._excusing = frozenset(excusing)

    def _names(self, rule: Rule) -> bool:
        return rule.locked or any(map(rule.is_named_by, self.patterns))

    def excused_by(self, mark: str) -> bool:
        """Whether the mark may let a call past a locked rule."""
        return names_mark(self._excusing, mark)

    def on_stored_text(self) -> dict[str, str]:
        """Each locked rule that reads stored text, with the id of the rule that the lock names."""
        reading = (rule for rule in self.rules if rule.check and rule.id in READ_STORED_TEXT)
        return dict(sorted((rule.id, self.needed_by.get(rule, rule.id)) for rule in reading))


def _built_on(rule: Rule) -> list[str]:
    if rule.check:
        return [BUILT_ON[rule.id]] if rule.id in BUILT_ON else []
    return [_OVER_LIMIT] if rule.effect.stops or rule.mark else []


#: Every team of an organization has the same baselines.
locks_of = lru_cache(maxsize=16)(Locks)
