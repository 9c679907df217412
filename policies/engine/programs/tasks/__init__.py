"""Task runners: when the text of a task file is known, running a task runs its commands."""

#: In lower case. `package.json` and the like hold much else; only their tasks are read.
_NAMES = frozenset(
    {
        *("makefile", "gnumakefile", "justfile", ".justfile"),
        *("package.json", "composer.json", "deno.json", "deno.jsonc"),
        *("mise.toml", ".mise.toml", "pyproject.toml"),
    }
)


def is_task_file(path: str) -> bool:
    """Whether a task runner reads commands from a file of this name."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return (
        name in _NAMES
        or name.startswith("makefile.")
        or name.endswith((".mk", ".make", ".just"))
        or (name.startswith("taskfile") and name.endswith((".yml", ".yaml")))
    )
