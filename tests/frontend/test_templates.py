"""Django finds a missing template only when a request takes the branch that names it."""

import re
from pathlib import Path

import pytest
from django.template.loader import get_template

FRONTEND = Path(__file__).parents[2] / "frontend"
TEMPLATES = FRONTEND / "templates"
FILES = {path.relative_to(TEMPLATES).as_posix(): path for path in TEMPLATES.rglob("*.*")}
#: Django and allauth choose these templates by names of their own.
NAMED_BY_LIBRARIES = re.compile(r"account/|mfa/|\d{3}")


@pytest.fixture(scope="module")
def named():
    sources = [*FRONTEND.rglob("*.py"), *FILES.values()]
    quoted = re.compile(r"""["']([\w/{}-]+\.html|\w+/\w+\.txt)["']""")
    return {name for path in sources for name in quoted.findall(path.read_text())}


def test_every_template_that_is_named_exists(named):
    assert named - set(FILES) == set()


def test_every_template_is_named_somewhere(named):
    assert [name for name in set(FILES) - named if not NAMED_BY_LIBRARIES.match(name)] == []


def test_every_template_compiles():
    for name in FILES:
        get_template(name)


def test_no_line_is_past_120_characters():
    """djLint never breaks text, so its check lets a long line through."""
    lines = ((name, line) for name, path in FILES.items() for line in path.read_text().split("\n"))
    assert [(name, line) for name, line in lines if len(line) > 120] == []
