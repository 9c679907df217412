"""The commands found in generated scripts, held against shfmt's parser."""

import json
import random
import re
import subprocess
from collections import Counter

import pytest

from policies.engine.effects import Effects, ToolKind
from policies.engine.paths import Place
from policies.engine.shell import outline, read_script


class Writer:
    """Writes valid Bash. Each command is named `cN`, and each decoy, which is only text, `xN`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def pick(self, *makers):
        chosen = self.random.choice(makers)
        return chosen() if callable(chosen) else chosen

    def name(self, letter="c"):
        self.count += 1
        return f"{letter}{self.count}"

    def word(self, depth):
        decoy = self.name("x")
        easy = ("a", "-rf", "a=b", "$v/$w/c", "{}", "a#b", "\\;", "$", "done", "${#v}", "${v%.*}")
        texts = (f"'; {decoy}'", f'"| {decoy} \\" "', f"$'\\'; {decoy}'", f"'$({decoy})'")
        if depth <= 0 or self.random.random() < 0.7:
            return self.pick(*easy, *texts)
        return self.pick(
            lambda: f"$( {self.statement(depth - 1)} )",
            lambda: f'"a $( {self.statement(depth - 1)} ) b"',
            lambda: f"<( {self.statement(depth - 1)} )",
            lambda: f"`{self.name()} a` `{self.name()}`",
            lambda: f"${{v:-$({self.name()})}}",
            lambda: f"$((1 << $({self.name()})))",
        )

    def simple(self, depth):
        pieces = [self.word(depth) for _ in range(self.random.randrange(3))]
        pieces.insert(0, self.name())
        for _ in range(self.random.randrange(3)):
            extra = self.pick("2>/dev/null", ">out", "2>&1", "<in", "<<<a", "&>>log", "\\\n")
            pieces.insert(self.random.randint(extra[0] in "\\&", len(pieces)), extra)
        return self.pick("", "", "", "v=1 ") + " ".join(pieces)

    def command(self, depth):
        if depth <= 0 or self.random.random() < 0.7:
            return self.simple(depth)

        def body():
            return self.statement(depth - 1) + self.pick("; ", "\n", " & ")

        return self.pick(
            lambda: f"( {body()})",
            lambda: f"{{ {body()}}}",
            lambda: f"if {body()}then {body()}elif {body()}then {body()}else {body()}fi",
            lambda: f"while {body()}do {body()}done",
            lambda: f"for i in a; do {body()}done",
            lambda: f"for ((i=0; i<2; i++)); do {body()}done",
            lambda: f"case $v in a|b) {body()};; (c) ;& *) {body()}esac",
            lambda: f"[[ -f $({self.name()}) && a < b ]]",
        ) + self.pick("", "", " >out", " 2>&1")

    def statement(self, depth):
        text = self.pick("", "", "", "! ", "time ") + self.command(depth)
        for _ in range(self.pick(0, 0, 1, 2, 3)):
            text += self.pick(" | ", " | ", " && ", " || ", " |& ", " &&\n", "|")
            text += self.command(depth - 1)
        return text

    def heredocs(self):
        heads, bodies = [], []
        for number in range(self.pick(1, 1, 2)):
            end, quoted = f"E{number}", self.pick(True, False)
            written = self.pick(f"'{end}'", f'"{end}"', f"\\{end}") if quoted else end
            dash = self.pick("", "-")
            heads.append(f"{self.name()} <<{dash}{written}{self.pick('', ' >out', ' a 2>&1')}")
            inner = self.name("x" if quoted else "c")
            line = self.pick(f"a `{inner}` it's", f'"$({inner})', f"{end} $({inner}) <<X")
            indent = "\t" if dash else ""
            bodies.append(f"{self.name('x')}\n{line}\n{indent}{end}")
        tail = self.pick("", " &", lambda: f"; {self.name()}", lambda: f" | {self.name()}")
        return self.pick("; ", " | ", " && ").join(heads) + tail + "\n" + "\n".join(bodies)

    def script(self):
        return "".join(
            self.pick(
                lambda: self.statement(2),
                lambda: self.statement(1) + f" # it's; {self.name('x')}",
                lambda: f"{self.name('f')}() {{ {self.statement(1)}; }}",
                lambda: f"v=(a $({self.name()})\nb)",
                self.heredocs,
            )
            + "\n"
            for _ in range(4)
        )


def _called(node):
    """The name of each command in shfmt's tree."""
    if isinstance(node, dict):
        if node.get("Type") == "CallExpr" and node.get("Args"):
            yield node["Args"][0]["Parts"][0].get("Value", "")
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _called(child)


def _read(text):
    effects = Effects(ToolKind.SHELL, Place.of("/home/dev/project"))
    read_script("bash", text, effects)
    return effects


@pytest.mark.parametrize("seed", range(60))
def test_finds_the_same_commands_as_shfmt(program, seed):
    script = Writer(seed).script()
    tree = subprocess.run(
        [program("shfmt"), "--to-json"], input=script, capture_output=True, text=True, check=True
    )
    effects = _read(script)
    found = Counter(c.program for c in effects.commands if c.program not in ("time", "[["))
    assert found == Counter(_called(json.loads(tree.stdout))), script
    assert not effects.unreadable


@pytest.mark.parametrize("seed", range(150))
def test_damage_never_hides_a_later_command(seed):
    writer = Writer(seed)
    script = writer.statement(2).replace("<<<", "<")
    for _ in range(2):
        at = writer.random.randrange(len(script))
        junk = writer.pick("", "'", '"', "`", "(", ")", "${", "$(", " fi ", ";;", "|", "[[ ", "{")
        script = script[:at] + junk + script[at + 1 :]
    effects = _read(f"{script} \nlast one\n")
    swallowed_by_heredoc = "<<" in script
    found = any(command.program == "last" for command in effects.commands)
    assert found or swallowed_by_heredoc or any("last" in u.text for u in effects.unreadable), (
        script
    )


def test_the_shortcut_reads_as_the_grammar_does(monkeypatch):
    choose = random.Random(0).choice
    pieces = ["rm", "cd", "a=b", "~/a", "~+", "'a |b'", '"a\\.b"', "''", "done", "time", "-r", "$a"]
    joints = [" ", " ", " ", "  ", "", "|", " | ", " && ", ";", " || ", "&", "\n", ";\n\t"]
    texts = [
        "rm " + "".join(choose(pieces) + choose(joints) for _ in range(4)) + "a"
        for _ in range(2000)
    ]
    assert sum(bool(outline.STATEMENTS.match(text)) for text in texts) > 300
    short = list(map(_read, texts))
    for name in ("outline.STATEMENTS", "outline.LINKS", "interpreter.STATEMENTS"):
        monkeypatch.setattr(f"policies.engine.shell.{name}", re.compile("(?!)"))
    for text, effects in zip(texts, short, strict=True):
        assert repr(effects) == repr(_read(text)), text
