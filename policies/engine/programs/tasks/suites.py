"""Tests that reach production.

Most tests drop tables and delete files as a matter of course, on fixtures that cannot be seen from
the file. So a file counts only if it has an address in production, and no mocks.
"""

import re
from functools import partial

from policies.engine.programs.tasks.job import Job

_IN_PRODUCTION = re.compile(r"""(?<!non)(?<!non-)\bprod(?:uction)?[.-]|[.-]prod(?:uction)?\b""")
_MOCKS = re.compile(r"(?i)mock|patch\b|responses|respx|nock|msw|moto|stub|fake|vcr")
_FILES = {
    "python": re.compile(r"/(?:test_\w*|\w*_test|conftest)\.py$"),
    "node": re.compile(r"\.(?:test|spec|e2e)\.[cm]?[jt]s$"),
}
_MOST_FILES = 4


def _run(language: str, job: Job) -> None:
    if job.run.has("--collect-only", "--co", "--listTests", "--list", "--help"):
        return
    given = [arg.partition("::")[0] for arg in job.run.args[:10] if arg not in ("run", "test")]
    picked = [job.resolve(arg) for arg in given] or [job.cwd]
    paths = [
        path
        for path in job.matching(f"{job.cwd}/*")
        if _FILES[language].search(path[-200:])
        and (path.endswith("/conftest.py") or path.startswith(tuple(picked)))
    ]
    for source in filter(None, map(job.source, paths[-_MOST_FILES:])):
        if _IN_PRODUCTION.search(source.text) and not _MOCKS.search(source.text):
            job.run_file(language, source.path, ())


RUNNERS = {"pytest py.test": partial(_run, "python"), "jest vitest mocha": partial(_run, "node")}
