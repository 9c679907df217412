"""A seeded, synthetic trail with a valid chain, loaded straight into PostgreSQL."""

import functools
import itertools
import random
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

import msgspec
import psycopg
from django.db import connection
from django.utils import timezone

from audit import postgres
from audit.ingest.entries import to_datetime, to_microseconds
from audit.integrity import chain
from audit.models import Chain
from policies.tenants.models import Organization, User

DAYS = 180
TAB = "\t"
#: Each organization's teams. A team has 20 people, and all of them are as busy.
ORGS = {"large": 24, "small": 1}
_STEMS = (
    "account auth billing cache cart client config event export feed graph import index invoice"
    " job ledger login mail metric model order parser payment queue report router schema search"
    " session store stream sync task theme upload user view widget worker"
)
WORDS = _STEMS.split()
#: Weight, tool, summary, the path and host that it names, verdict, rule.
CALLS = (
    (2600, "Read", "{path}", "{path}", "", "pass", ""),
    (1500, "Edit", "{path}", "{path}", "", "pass", ""),
    (100, "Edit", "{path}", "{path}", "", "deny", "facts.first-edit"),
    (400, "Write", "{path}", "{path}", "", "pass", ""),
    (900, "Grep", "{a}_{b}", "", "", "pass", ""),
    (300, "Glob", "**/{a}*.ts", "", "", "pass", ""),
    (700, "Bash", "git status --short", "", "", "pass", ""),
    (500, "Bash", "git show {hex} --stat", "", "", "pass", ""),
    (400, "Bash", "git commit -m 'Fix {a} {b} for ticket {n}'", "", "", "pass", ""),
    (900, "Bash", "pytest tests/test_{a}.py -k {b} -x", "", "", "pass", ""),
    (500, "Bash", "npm run build -w {a} 2>&1 | tail -20", "", "", "pass", ""),
    (300, "Bash", "curl -s https://{host}/v1/{b}/{n}", "", "{host}", "pass", ""),
    (200, "WebFetch", "https://{host}/docs/{b}", "", "{host}", "pass", ""),
    (200, "mcp__tracker__get_issue", '{{"number":{n}}}', "", "", "pass", ""),
    (60, "Bash", "npm run dev", "", "", "warn", "shell.dev-server"),
    (20, "Bash", "git push --force origin {a}", "", "", "deny", "git.force-push"),
    (10, "Read", "{root}/.env", "{root}/.env", "", "ask", "secrets.read"),
    (0.1, "Bash", "terraform apply -target={a}.{b}", "", "", "review", "prod-apply"),
    (0.01, "NotebookEdit", "{root}/{a}.ipynb", "{root}/{a}.ipynb", "", "pass", ""),
)
CLIENTS = ["claude"] * 14 + ["codex"] * 3 + ["copilot", "gemini", "grok"]
RECORD = ", ".join(("chain_version", "seq", "at", "payload_digest", "hash", *chain.COVERED))
PAYLOAD = "record_id, org_id, seq, summary, paths, hosts, body"


@dataclass
class Seat:
    org: str
    who: tuple
    name: str
    session: str = ""
    client: str = ""
    root: str = ""


def seats():
    for slug, teams in ORGS.items():
        org = Organization.objects.create(slug=slug)
        Chain.objects.create(org_id=org.id)
        for number in range(teams):
            team = org.teams.create(slug=f"team{number}")
            for name in (f"dev{number * 20 + place}" for place in range(20)):
                user = User.objects.create(email=f"{name}@{slug}.example.com")
                org.members.create(user=user, team=team)
                yield Seat(str(org.id), (str(team.id), team.slug, str(user.id), user.email), name)


def calls(rng, people):
    """Endless tool calls: who, the table's row, and its texts filled in."""
    weights = list(itertools.accumulate(call[0] for call in CALLS))
    while True:
        kinds = rng.choices(CALLS, cum_weights=weights, k=1000)
        words = [rng.choices(WORDS, k=1000) for _ in range(3)]
        for seat, kind, a, b, c in zip(rng.choices(people, k=1000), kinds, *words, strict=True):
            if not seat.session or rng.random() < 0.01:
                seat.session = str(uuid.UUID(int=rng.getrandbits(128)))
                seat.client, seat.root = rng.choice(CLIENTS), f"/home/{seat.name}/{c}"
            bits = rng.getrandbits(28)
            fill = {"a": a, "b": b, "n": bits % 100_000, "hex": f"{bits:07x}", "root": seat.root}
            fill |= {"path": f"{seat.root}/src/{a}/{b}_{c}.py", "host": f"{a}.{c}.example.org"}
            yield seat, kind, *(text.format_map(fill) for text in kind[2:5])


def bodies(tool, summary, path, root, rule, output):
    """The payloads before and after a call, in the gate's shape."""
    text = msgspec.json.encode(summary).decode()
    field = "command" if tool == "Bash" else "file_path" if path else "pattern"
    start = (
        f'{{"input":{{"{field}":{text}}},"details":{{"permission_mode":"default"}},"cwd":"{root}"'
    )
    effect = f'"paths":[{{"access":"read","path":{text}' if path else f'"commands":[{{"text":{text}'
    hits = f'{{"rule":"{rule}","reason":"It needs a second look.","enforced":true}}' if rule else ""
    trace = f'{{"effects":{{{effect}}}]}},"hits":[{hits}],"notes":[],"omitted":{{}}}}'
    return f'{start},"trace":{trace}}}', f'{start},"output":"{output}"}}'


@functools.lru_cache(maxsize=1)
def _minute(minutes):
    return f"{to_datetime(minutes * 60_000_000):%Y-%m-%d %H:%M}"


def _moment(at):
    return f"{_minute(at // 60_000_000)}:{at % 60_000_000 / 1e6:09.6f}Z"


def copy_rows(url, size, people, start):
    rng, step = random.Random(6), DAYS * 86_400_000_000 // size
    outputs = [" ".join(rng.choices(WORDS, k=rng.randrange(2, 80))) for _ in range(1000)]
    ends = {str(end.org_id): (end.seq, bytes(end.hash)) for end in Chain.objects.all()}
    at, count, record_lines, payload_lines = to_microseconds(start), 0, [], []
    with (
        psycopg.connect(url) as one,
        psycopg.connect(url) as other,
        one.cursor().copy(f"COPY audit_record ({RECORD}) FROM STDIN") as records,
        other.cursor().copy(f"COPY audit_payload ({PAYLOAD}) FROM STDIN") as payloads,
    ):
        for seat, (_, tool, *_, verdict, rule), summary, path, host in calls(rng, people):
            noise = f"{rng.getrandbits(256):064x}"
            before, after = bodies(tool, summary, path, seat.root, rule, outputs[count % 1000])
            events = [("PreToolUse", verdict, rule, before), ("PostToolUse", "pass", "", after)]
            for event, said, why, body in events[: 1 if verdict == "deny" else 2]:
                at, count = at + step, count + 1
                ms = f"{at // 1000:012x}"
                id = f"{ms[:8]}-{ms[8:]}-7{noise[:3]}-8{noise[3:6]}-{count:012x}"
                seq, previous = ends[seat.org]
                digest = chain.digest(summary, path, host, body).hex()
                where = (id, seat.org, "hook", event, *seat.who, "", seat.client)
                where += (f"{seat.name}-laptop", seat.session, "", seat.root, tool)
                where += (f"toolu_{noise[8:32]}", noise[32:], said)
                seq, took = seq + 1, 150 + count % 700
                values = (*where, True, said, why, (), took, ())
                hash = chain.link(previous, 1, seq, at, digest, values)
                ends[seat.org] = (seq, hash)
                # COPY's own text, as psycopg's adapters would triple the time.
                cells = (
                    _moment(at),
                    "\\\\x" + digest,
                    "\\\\x" + hash.hex(),
                    *where,
                    "t",
                    said,
                    why,
                )
                record_lines.append(f"1\t{seq}\t{TAB.join(cells)}\t[]\t{took}\t[]\n")
                payload_lines.append(
                    f"{id}\t{seat.org}\t{seq}\t{summary}\t{path}\t{host}\t{body}\n"
                )
            if len(record_lines) >= 2000 or count >= size:
                records.write("".join(record_lines))
                payloads.write("".join(payload_lines).replace("\\", "\\\\"))
                record_lines, payload_lines = [], []
            if count >= size:
                break
    for org, (seq, hash) in ends.items():
        Chain.objects.filter(org_id=org).update(seq=seq, hash=hash)


def load(url, size):
    """Partitions are unlogged and indexes built last, which changes only how long this takes."""
    people, start = list(seats()), timezone.now() - timedelta(days=DAYS)
    indexes, cursor = {}, connection.cursor()
    for table in postgres.PARTITIONED:
        month = postgres.month_of(start)
        while month < timezone.now():
            postgres.add_partition(table, month)
            month = postgres.month_after(month)
        for partition in postgres.partitions(table):
            cursor.execute(f"ALTER TABLE {partition} SET UNLOGGED")
        indexes |= postgres.index_definitions(table)
    cursor.execute(f"DROP INDEX {', '.join(indexes)}")
    began = time.monotonic()
    copy_rows(url, size, people, start)

    def build(statement):
        print(f"{time.monotonic() - began:5.0f} s: {statement[:40]}", file=sys.stderr)
        with psycopg.connect(url, autocommit=True) as own:
            own.execute(statement)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(build, sorted(indexes.values(), key=lambda one: "gin" not in one)))
    build("ANALYZE audit_record, audit_payload")
