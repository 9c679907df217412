"""Scripts that delete something other than what their author meant."""

import pytest

from policies.engine.calls import Call
from policies.engine.reading import read_effects


def deleted(tool, text, cwd):
    effects = read_effects(Call(tool, {"command": text}, cwd))
    return {effect.path for effect in effects.paths if effect.access == "delete"}


@pytest.mark.parametrize(
    ("text", "loses_home"),
    [
        ("""D=/tmp/a; trap 'rm -rf "$D"' EXIT; D=$HOME""", True),
        ("""trap 'rm -rf "$D"' ERR; D=$HOME; make; D=/tmp/a""", True),
        ("""tidy() { rm -rf "$D"; }; D=/tmp/a; trap tidy EXIT; D=~""", True),
        ("""(D=/tmp/a; trap 'rm -rf "$D"' EXIT; D=~)""", True),
        ("""D=/tmp/a; trap 'rm -rf "$D"' EXIT; if a; then D=~; exit; fi""", True),
        ("""cd /tmp/a; trap 'rm -rf .' EXIT; cd ~""", True),
        ("""D=/tmp/a; trap "rm -rf $D" EXIT; D=$HOME""", False),
        ("""D=/tmp/a; trap 'rm -rf "$D"' EXIT; trap - EXIT; D=$HOME""", False),
    ],
)
def test_a_trap_reads_its_variables_when_it_fires(text, loses_home):
    assert ("/home/dev" in deleted("Bash", text, "/home/dev/app")) is loses_home


@pytest.mark.parametrize(
    ("text", "path"),
    [
        (r"$Home = 'D:\a'; rm $home -Recurse", "c:/users/dev"),
        (r"$script:HOME = 'D:\a'; rm $home -Recurse", "c:/users/dev"),
        (r"Set-Variable home 'D:\a'; rm $home -Recurse", "c:/users/dev"),
        (r"foreach ($home in 'D:\a') { rm $home -Recurse }", "c:/users/dev"),
        (r"$homeDir = 'D:\a'; rm $homeDir -Recurse", "d:/a"),
        (r'cmd /c "rd /s /q \"C:\a\old one\""', "/"),
        (r'cmd /c "rd /s /q `"C:\a\old one`""', "c:/a/old one"),
        (r"robocopy C:\empty D:\photos /MIR", "d:/photos/*"),
    ],
)
def test_powershell_deletes_what_it_would_really_delete(text, path):
    assert path in deleted("PowerShell", text, r"C:\Users\dev\app")


def test_robocopy_deletes_only_when_it_mirrors():
    assert deleted("Bash", "robocopy a D:/b //PURGE", "C:/app") == {"d:/b/*"}
    assert not deleted("PowerShell", r"robocopy a D:\b /E; robocopy a D:\b /MIR /L", "C:/app")
