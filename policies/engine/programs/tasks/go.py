"""`go run`, for a program whose file is known."""

from policies.engine.programs.tasks.job import Job


def _go(job: Job) -> None:
    args = job.run.args
    if args[:1] == ("run",) and args[1:]:
        job.run_file("go", args[1] if args[1].endswith(".go") else f"{args[1]}/main.go", args[2:])


RUNNERS = {"go": _go}
