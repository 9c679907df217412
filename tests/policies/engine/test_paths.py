import pytest

from policies.engine.paths import UNKNOWN, Place, Zone

LINUX, MAC, WINDOWS = "/home/dev/app", "/Users/dev/app", "C:\\Users\\Dev\\App"


@pytest.mark.parametrize(
    "text",
    [
        "C:\\Users\\Dev\\x",
        "c:/users//dev/./X/",
        "/c/Users/dev/x",
        "/mnt/c/Users/dev/x",
        "/cygdrive/c/Users/dev/x",
        "\\\\?\\C:\\Users\\dev\\x",
        "\\\\localhost\\c$\\Users\\dev\\x",
        "C:\\Users\\dev.\\x. ",
        "C:\\..\\Users\\dev\\x::$DATA",
    ],
)
@pytest.mark.parametrize("cwd", [LINUX, WINDOWS, "/c/Users/dev/app"])
def test_windows_spellings_meet(cwd, text):
    assert Place.of(cwd).resolve(text) == "c:/users/dev/x"


@pytest.mark.parametrize(
    ("cwd", "text", "path"),
    [
        (LINUX, "//etc//hosts", "/etc/hosts"),
        (LINUX, "../../../../etc", "/etc"),
        (LINUX, "~ann/x", "/home/ann/x"),
        (LINUX, "~root", "/root"),
        (LINUX, "~$draft.docx", "/home/dev/app/~$draft.docx"),
        (LINUX, "a\\B", "/home/dev/app/a\\B"),
        (LINUX, f"/home/{UNKNOWN}/app", LINUX),
        (LINUX, f"{UNKNOWN}/a/../b/", f"{UNKNOWN}/b"),
        (MAC, "~ann", "/Users/ann"),
        (MAC, "/private/etc/hosts", "/etc/hosts"),
        (WINDOWS, "~\\X", "c:/users/dev/x"),
        (WINDOWS, "\\Windows", "c:/windows"),
        (WINDOWS, "C:src", "c:/users/dev/app/src"),
        (WINDOWS, "D:", "d:/"),
        (WINDOWS, "NUL", "/dev/null"),
        (WINDOWS, "\\\\Host\\Share\\a", "//host/share/a"),
        (WINDOWS, "\\\\?\\UNC\\Host\\Share\\a", "//host/share/a"),
        (WINDOWS, "\\\\.\\PhysicalDrive0", "//./physicaldrive0"),
        ("/d/work/app", "D:\\work\\app\\a", "d:/work/app/a"),
    ],
)
def test_resolve(cwd, text, path):
    place = Place.of(cwd)
    assert place.resolve(text) == path
    assert place.resolve(path) == path


@pytest.mark.parametrize(
    ("cwd", "zone", "texts"),
    [
        (LINUX, Zone.ROOT, ["/", "/*", "/*/*", "/c", "D:\\"]),
        (LINUX, Zone.HOME, ["~", "~/*", "~/.*", "/root", "/Users/ann", "/home/*", "C:\\Users\\a"]),
        (LINUX, Zone.WORKSPACE, [".", "./*", "**/*", "../ap*"]),
        (LINUX, Zone.INSIDE, ["./*.pyc", "*/dist", "dist/*", f"./{UNKNOWN}"]),
        (LINUX, Zone.TEMPORARY, ["/tmp", "/tmp/*", "/private/var/folders/a", "/var/tmp/a"]),
        (LINUX, Zone.OUTSIDE, ["../app2", "/tmpx", "/tmp/../etc", "/home", f"/{UNKNOWN}"]),
        (LINUX, Zone.UNKNOWN, [UNKNOWN, f"{UNKNOWN}/.."]),
        (WINDOWS, Zone.ROOT, ["C:\\*.*", "\\", "\\\\host\\share"]),
        (WINDOWS, Zone.TEMPORARY, ["~\\AppData\\Local\\Temp\\a", "C:\\Windows\\Temp\\a", "/tmp/a"]),
        ("/testbed", Zone.HOME, ["~"]),
        ("/", Zone.OUTSIDE, ["etc"]),
        ("/home/dev", Zone.OUTSIDE, ["Documents"]),
        ("/home", Zone.OUTSIDE, ["dev/Documents"]),
        ("", Zone.INSIDE, ["dist"]),
        ("/tmp/a/app", Zone.WORKSPACE, [".", "/tmp/a/a*"]),
        ("/tmp/a/app", Zone.OUTSIDE, ["..", "/tmp/*"]),
        ("/tmp/a/app", Zone.TEMPORARY, ["../other", "/tmp/b*"]),
        ("/tmp/a/home/dev/app", Zone.HOME, ["~", ".."]),
        ("/tmp/a/home/dev/app", Zone.OUTSIDE, ["~/Documents"]),
    ],
)
def test_zone(cwd, zone, texts):
    place = Place.of(cwd)
    assert {text: place.zone(place.resolve(text)) for text in texts} == dict.fromkeys(texts, zone)


def test_below_home():
    place = Place.of("/testbed")
    for text in ("~/.ssh/a", "/root/.ssh/a", "/Users/ann/.ssh/a", "C:\\Users\\ann\\.ssh\\a"):
        assert place.below_home(place.resolve(text)) == ".ssh/a"
    assert place.below_home("/rooted/.ssh") is None


def test_a_missing_cwd_is_the_workspace():
    assert Place.of("", LINUX + "/").cwd == LINUX
