"""The command of a service under `docker compose run`.

`up` is left alone: a development stack resets its own databases as a matter of course.
"""

import shlex

from policies.engine.programs.tasks.job import Job
from policies.engine.programs.tasks.trees import Node, read_yaml

FILES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_MOST = 20


def _compose(job: Job) -> None:
    run = job.run
    if not (run.command and (run.command.program != "docker" or run.args[:1] == ("compose",))):
        return
    verb, *names = run.args[run.args[:1] == ("compose",) :] or ("",)
    # Any word after the service takes the place of its own command.
    if verb != "run" or len(names) != 1 or run.has("--entrypoint"):
        return
    if not (source := job.first_of(run.values("--file") or FILES, job.cwd)):
        return
    service = read_yaml(source.text, job.budget)["services"][names[0]]
    command = f"{_line(service['entrypoint'])} {_line(service['command'])}".strip()
    if command and not command.startswith("-"):  # Flags are for the image's own program.
        job.found, job.whole = True, False
        given = [f"--env={setting}" for setting in run.values("--env")[:_MOST]]
        start = shlex.join(["docker", "compose", "run", *_options(service), *given, *names])
        line = service["command"].line or service["entrypoint"].line
        job.shell(f"{start} {command}", source.at(line), job.scope(source.folder))


def _line(node: Node) -> str:
    return node.text.strip() or shlex.join(row.text for row in node.rows)


def _options(service: Node) -> list[str]:
    """Its variables and its bind mounts. Its named volumes are its own to fill and empty."""
    environment = service["environment"]
    settings = [f"{name}={value.text}" for name, value in environment.entries.items()]
    settings += [row.text for row in environment.rows if row.text]
    mounts = [row.text for row in service["volumes"].rows if row.text[:1] in ("/", ".", "~")]
    # A proxy or a monitor looks at the host as a matter of course.
    mounts = [mount for mount in mounts if not mount.endswith((":ro", ".sock"))]
    return [
        *(f"--env={setting}" for setting in settings[:_MOST]),
        *(f"--volume={mount}" for mount in mounts[:_MOST]),
    ]


RUNNERS = {"docker docker-compose": _compose}
