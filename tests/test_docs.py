"""The manual's links lead somewhere, and the README's first rule does what it says."""

import re
from pathlib import Path

import pytest
from django.core.management import call_command

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_links_every_page():
    assert set(PAGES) - {ROOT / link for link in links(README)} == {README}


def test_the_readmes_first_rule_denies_its_example(tmp_path, capsys):
    text, policy = README.read_text(), tmp_path / "first.yaml"
    policy.write_text(re.search(r"```yaml\n(.*?)```", text, re.S)[1])
    command = re.search(r"hookgate explain '(.*)' --policy first.yaml", text)[1]
    call_command("explain", command, "--policy", str(policy))
    assert "deny by no-deploy" in capsys.readouterr().out


def test_the_architecture_page_names_every_package_and_only_code_that_exists():
    text = (ROOT / "docs/architecture.md").read_text()
    for top in ("approvals", "audit", "deploy", "frontend", "policies"):
        for package in (ROOT / top).glob("*/__init__.py"):
            name = package.parent.name
            assert name == "migrations" or f"`{top}.{name}`" in text
    steps = re.findall(r"\| `([\w/]+\.py)`, `(?:\w+\.)?(\w+)` \|", text)
    assert len(steps) > 10
    for path, function in steps:
        assert f"def {function}(" in (ROOT / path).read_text(), path
