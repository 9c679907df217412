import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imports_of(path):
    """The top-level packages that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_what_the_source_imports_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    declared = set(map(name_of, project["project"]["dependencies"]))
    own = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    provided = {
        package
        for package, distributions in packages_distributions().items()
        if declared & set(map(name_of, distributions))
    }
    files = [path for package in own for path in (ROOT / package).rglob("*.py")]
    imported = {name for path in files for name in imports_of(path)}
    assert imported - {*own, *provided, *sys.stdlib_module_names} == set()
