"""The folder that a command works in, after the flags that move it."""

from policies.engine.effects import Command
from policies.engine.paths import Place

#: These mean the same to every program that has them.
_ANY_PROGRAM = (
    *("--cwd", "--chdir", "-chdir", "--working-dir", "--working-directory"),
    *("--project-dir", "--project-directory"),
)
_FOLDER_FLAGS = {
    program: tuple(flags.split())
    for programs, flags in {
        "git go ninja cargo": "-C",
        "make gmake uv poetry hatch flit": "-C --directory",
        "pdm": "-p --project",
        "npm npx": "-C --prefix",
        "pnpm": "-C --dir",
        "pulumi": "-C",
        "terragrunt": "-working-dir -terragrunt-working-dir",
        "task": "-d --dir",
        "just composer": "-d",
        "gradle gradlew": "-p",
        "supabase": "--workdir",
    }.items()
    for program in programs.split()
}
_MOST_MOVES = 8


def folder_of(command: Command, place: Place) -> str:
    folder = command.cwd or place.cwd
    moves: list[str] = []
    if command.flags:
        for flag in (*_FOLDER_FLAGS.get(command.program, ()), *_ANY_PROGRAM):
            if flag in command.flags:
                moves += command.flags[flag] or _word_after(flag, command.words)
    if command.program == "git":
        # `git commit -C HEAD` names a commit.
        early = command.words[: _verb_at(command)]
        moves = moves[: sum(word.startswith("-C") for word in early)]
        named = command.flags.get("--git-dir") or (command.env.get("GIT_DIR", ""),)
        moves += [f"{path}/.." if path.rstrip("/").endswith(".git") else path for path in named]
    elif command.program not in ("make", "gmake"):
        del moves[:-1]
    for move in filter(None, moves[:_MOST_MOVES]):
        folder = place.at(folder).resolve(move)
    return folder


def _verb_at(command: Command) -> int | None:
    verb = command.args[0] if command.args else ""
    words = command.words
    return next(
        (at for at, word in enumerate(words) if word == verb and words[at - 1] != "-C"), None
    )


def _word_after(flag: str, words: tuple[str, ...]) -> tuple[str, ...]:
    """The value of a flag that the program's row does not list."""
    return words[words.index(flag) + 1 :][:1] if flag in words else ()
