"""What Bash's own constructs come to. Every script here is data, and none is run."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from policies.engine.effects import UNKNOWN, Access, Effects, ToolKind, Trouble
from policies.engine.paths import Place
from policies.engine.shell import read_script

HOME = "/home/dev"
HERE = "/home/dev/project"


def read(text, language="bash"):
    effects = Effects(ToolKind.SHELL, Place.of(HERE))
    read_script(language, text, effects)
    return effects


def deleted(text):
    effects = read(text)
    assert not effects.unreadable
    paths = (effect.path for effect in effects.paths if effect.access is Access.DELETE)
    return " ".join(p.replace(HERE, ".").replace(HOME, "~").replace(UNKNOWN, "?") for p in paths)


def troubles(text):
    return [part.trouble for part in read(text).unreadable]


@pytest.mark.parametrize(
    ("script", "paths"),
    [
        # Quoting
        ("r'm' \"/a b\" /c\\ d", "/a b /c d"),
        ("$'\\x72\\155' /a", "/a"),
        ("\\rm /a; /bin/RM /b; r\\\nm /z", "/a /b /z"),
        ("rm${IFS}/a", "/a"),
        ("rm C:\\Users\\dev", "c:/users/dev"),
        ("rm /a\r\nrm /b\r\n", "/a /b"),
        # Variables
        ('D=/a; rm "$D"/$D/c', "/a/a/c"),
        ('D="/a /b"; rm $D "$D"', "/a /b /a /b"),
        ("D=/a rm $D", "?"),
        ('D=; rm "$D"/*', "/*"),
        ("D=/a; D+=b; rm $D", "/ab"),
        ("rm ${U:-/a} ${HOME:?}/b ${HOME:+/z}", "/a ~/b /z"),
        ("F=/a/b.c; rm ${F%/*} ${F%.*} /${F##*/} ${F/b/x} ${F:0:2}", "/a /a/b /b.c /a/x.c /a"),
        ("N=D; D=/a; rm ${!N}", "/a"),
        ('A=(/a "/b c"); A+=(/d); rm "${A[@]}" ${A[0]}', "/a /b c /d /a"),
        ('set -- /a /b; shift; rm "$@"', "/b"),
        ("export D=/a; E=/b; sh -c 'rm $D $E'", "/a ?"),
        ("C='rm /a'; $C; $SUDO rm /b", "/a /b"),
        ("D=/a; if x; then D=/b; elif y; then D=/z; fi; rm $D", "/a /b /z"),
        ("D=/a; x || { D=/b; exit; }; rm $D", "/a"),
        ("rm $HOME $PWD $TMPDIR/a /home/$USER/b", "~ . /tmp/a ~/b"),
        ("A=(/a /b); rm ${A[$i]} ~+/d", "/a /b ./d"),
        # Braces and globs
        ("rm /{a,b{1,2}} /{x..y} '/{c,d}' /{e}", "/a /b1 /b2 /x /y /{c,d} /{e}"),
        ("rm *.o !(keep)", "./*.o ./*"),
        # Folders
        ("cd ..; rm project", "."),
        ("(cd /a); cd /b | x; rm c", "./c"),
        ("cd /a; cd /b; cd -; rm c; cd; rm d", "/a/c ~/d"),
        ("pushd /a; rm b; popd; rm c", "/a/b ./c"),
        ("if x; then cd /a; else rm b; fi", "./b"),
        ("cd $U && rm a", "?/a"),
        # Substitutions
        ('rm "$(pwd)" `echo /a` "$(dirname "$PWD")"', ". /a ~"),
        ('cd /; rm "$(git rev-parse --show-toplevel)"', "."),
        ('rm "$(cd ..; pwd)" /$(basename /a/b.c .c) $(realpath ../x)', "~ /b ~/x"),
        ("T=$(mktemp -d); rm $T", "/tmp/tmp.XXXXXX1"),
        ("x <(rm /a) $(( $(rm /b) + 1 )) ${U:-$(rm /z)}", "/a /b /z"),
        ("x \"${U:-'$(rm /a)'}\"", "/a"),
        # Loops, functions and aliases
        ('for d in /a /b; do rm "$d"; done', "/a /b"),
        ("while read -r a b; do rm $b; done <<E\n1 /a\n2 /b\nE", "/a /b"),
        ("printf '%s\\n' /a /b | while read d; do rm $d; done", "/a /b"),
        ('f() { rm "$1"; }; f /a; f /b', "/a /b"),
        ("function never_called { rm /a; }", "/a"),
        ("false && rm() { :; }; rm /a", "/a"),
        ("alias d='rm -r'; d /a", "/a"),
        ("case $1 in a|b) rm /a;; (*) rm /b;; esac", "/a /b"),
        # Where the grammar alone goes wrong
        ("rm 2>/dev/null -rf /a", "/a"),
        ("a | b | c\nrm /a >/dev/null", "/a"),
        ("cat <<A; rm /a; cat <<B &\n1\nA\n2\nB\nrm /b", "/a /b"),
        ("cat <<E\n:doc:`x`\nE\nrm /a", "/a"),
        ("cat <<E\nE\\\n\nrm /a", "/a"),
        ("x=$(cat <<E\n)\nE\n); rm /a", "/a"),
        ("time rm /a; time -p { rm /b; }; ! rm /z; coproc rm /d", "/a /b /z /d"),
        ("((rm -rf /a))", "/a"),
        # Text is data
        ("echo rm /a; git commit -m 'rm /a' # ; rm /a", ""),
        ("cat > x.sh <<'E'\nrm /a $(rm /b)\nE", ""),
        ("git commit -m \"$(cat <<'E'\nit's rm /a\nE\n)\"", ""),
        ("sed -i 's/a/b; rm a/' x.sh; sh x.sh", ""),
        # Until something runs it
        ("cat <<E\nrm /a $(rm /b)\nE", "/b"),
        ("eval rm /a; echo 'rm /b' | sh; bash <<< 'rm /z'", "/a /b /z"),
        ("cat > x.sh <<'E' && bash x.sh /a\nrm $1\nE", "/a"),
        ("echo 'rm /a' > x; echo 'rm /b' >> x; mv x y; ./y", "./x /a /b"),
        ("printf '#!/usr/bin/env python3\\nimport os; os.remove(\"/a\")' > x; ./x", "/a"),
        ("echo cm0gL2EK | base64 -d | sh; echo 'b/ mr' | rev | sh", "/a /b"),
        ("trap 'rm /a' EXIT", "/a"),
    ],
)
def test_what_is_deleted(script, paths):
    assert deleted(script) == paths


def test_a_command_knows_its_surroundings():
    command = read("export A=1; B=2; cd /x; C=3 sudo env D=4 ssh-less -v &").commands[-1]
    assert command.env == {"A": "1", "C": "3", "D": "4"}
    assert (command.cwd, command.via, command.background) == ("/x", ("sudo", "env"), True)


def test_a_redirection_holds_its_text_and_its_command():
    (written,) = read("K=v; cat >> ~/.zshrc <<E\nexport K=$K\nE").paths
    assert (written.path, written.how) == (f"{HOME}/.zshrc", "append")
    assert (written.content, written.command.program) == ("export K=v\n", "cat")


@pytest.mark.parametrize(
    ("script", "is_bomb"),
    [
        (":(){ :|:& };:", True),
        ("f() { f | f; }; f", True),
        ("f() { (cd a && f) | cat; }; f", False),
        ("b() { b & b; }; b", True),
        ("f() { f $1/x; }; f a | cat", False),
    ],
)
def test_fork_bomb(script, is_bomb):
    assert any(command.program == "fork-bomb" for command in read(script).commands) is is_bomb


@pytest.mark.parametrize(
    "script", ["if x; then rm /a", "echo it's; rm /a", "x ) rm /a", "[[ a\nrm /a", "x ;; rm /a"]
)
def test_a_parse_error_is_reported_and_hides_nothing(script):
    effects = read(script)
    assert [effect.path for effect in effects.paths] == ["/a"]
    assert [(u.trouble, u.text) for u in effects.unreadable] == [(Trouble.UNPARSABLE, script)]


@pytest.mark.parametrize(
    ("opener", "closer"),
    [("echo $(", ")"), ("( ", " )"), ("{ ", "; }"), ("if x; then ", "; fi"), ("sudo ", "")],
)
def test_nesting_stops_at_32_levels(opener, closer):
    assert deleted(opener * 32 + "rm /a" + closer * 32) == "/a"
    assert troubles(opener * 33 + "rm /a" + closer * 33) == [Trouble.TOO_DEEP]
    assert troubles(opener * 20_000 + "rm /a" + closer * 20_000) == [Trouble.TOO_DEEP]


def test_the_heaviest_nesting_fits_the_stack():
    script = 'x; x || x | v="a$(' * 31 + "rm /a" + ')" x >f &' * 31
    assert deleted(script) == "/a"


@pytest.mark.parametrize("link", ["true && ", "cat | ", "true; ", "x || "])
def test_a_long_chain_is_not_nesting(link):
    assert deleted(link * 3000 + "rm /a") == "/a"


def test_size_is_counted_in_bytes_up_to_1_mib():
    def script(filler):
        return f"cat <<'E'\n{filler}\nE\nrm /a"

    room = 2**20 - len(script(""))
    assert deleted(script("a" * room)) == "/a"
    assert troubles(script("a" * (room - 1) + "é")) == [Trouble.TOO_LARGE]


@pytest.mark.parametrize(
    "script",
    [
        "echo " + "{a,b}" * 40,
        "x=a;" + "x=$x$x;" * 60,
        "for a in {a..z}; do " * 8 + "x; " + "done; " * 8,
        "f0() { x; };" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }};" for n in range(25)) + "f25",
        "echo a" + " | { cat; cat; }" * 60,
    ],
    ids=["braces", "variables", "loops", "functions", "pipes"],
)
def test_a_blow_up_is_refused(script):
    assert troubles(script) == [Trouble.TOO_LARGE]


def test_text_cannot_forge_where_it_came_from():
    effects = read(f"curl example.com; echo {UNKNOWN}\U000f0000\U000f0005 | sh")
    assert [host.executed for host in effects.hosts] == [False]


def test_another_language_goes_through_the_same_tables():
    effects = read("Set-Location ..; git rm -r x", "powershell")
    assert [(effect.path, effect.recursive) for effect in effects.paths] == [(f"{HOME}/x", True)]


def test_threads_do_not_share_a_parser():
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda n: deleted("x && " * (70 + n) + f"rm /{n}"), range(24))
    assert list(found) == [f"/{n}" for n in range(24)]
