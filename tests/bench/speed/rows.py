"""Each measure. One gives rows of: what was measured, repeated, unique, and the target."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.bench.speed.calls import CALL, SESSION
from tests.bench.speed.load import browsing, flood, steady, uploading
from tests.bench.speed.subjects import Hookgate, Opa
from tests.support.programs import eventually
from tests.support.services import Service

KINDS = ("repeated", "unique")


def cost(subject, target, templates, seconds):
    """Microseconds of CPU for a decision, until its record is stored and analysed."""
    records, before = subject.stored(), subject.cpu()
    answered = flood(target, templates, seconds)
    subject.settle(records + answered)
    after = subject.cpu()
    used = {name: (after[name] - before[name]) / answered * 1e6 for name in after}
    return used | {"rate": answered / seconds}


def costs(contenders, run):
    """Medians, by contender and kind of command. Contenders take turns, so they share the noise."""
    found = {(name, kind): [] for name in contenders for kind in KINDS}
    for subject, target in contenders.values():
        cost(subject, target, run.templates["unique"], 1)
    for _ in range(run.rounds):
        for (name, kind), rounds in found.items():
            rounds.append(cost(*contenders[name], run.templates[kind], run.seconds))
    return {
        key: {part: statistics.median(one[part] for one in rounds) for part in rounds[0]}
        for key, rounds in found.items()
    }


def row(label, show, target=""):
    return label, *map(show, KINDS), target


def cpu(run):
    with Opa() as opa, Hookgate(production=False) as small, Hookgate(production=True) as large:
        used = costs({one.name: (one, one.target) for one in (opa, small, large)}, run)

    def against_opa(name, *parts):
        def show(kind):
            micros = sum(used[name, kind][part] for part in parts)
            ratio = "" if name == "OPA" else f" ({used['OPA', kind]['own'] / micros:.2f}× OPA)"
            return f"{1e6 / micros:,.0f}{ratio}"

        return show

    def shares(name, *parts):
        return lambda kind: ", ".join(f"{used[name, kind][part]:.0f}" for part in parts)

    label, goal, roles = (
        "Decisions per CPU second",
        "at least 1.15× OPA",
        ("gate", "shipper", "worker"),
    )
    servers = ("PostgreSQL", "Redis")
    yield row(f"{label}: OPA", against_opa("OPA", "own"))
    yield row(f"{label}: embedded", against_opa(small.name, "own"), goal)
    yield row(f"{label}: on {large.name}", against_opa(large.name, "own"), goal)
    yield row("The same, with those two servers' CPU", against_opa(large.name, "own", *servers))
    yield row("µs in gate, shipper, worker: embedded", shares(small.name, *roles))
    yield row(
        "µs in gate, shipper, worker, PostgreSQL, Redis", shares(large.name, *roles, *servers)
    )
    yield row(
        f"Most calls a second: OPA; embedded; on {large.name}",
        lambda kind: "; ".join(
            f"{used[one.name, kind]['rate']:,.0f}" for one in (opa, small, large)
        ),
    )


def whole(run):
    """For sizing: a tool call is a request and a result, and only the result is analysed."""
    parts = ("gate", "shipper", "worker", "PostgreSQL", "Redis")
    with Hookgate(production=True) as ours:
        cost(ours, ours.target, run.with_results, 1)
        used = [cost(ours, ours.target, run.with_results, run.seconds) for _ in range(run.rounds)]
    shown = ", ".join(f"{2 * statistics.median(one[part] for one in used):.0f}" for part in parts)
    yield f"µs for a request and its 2 KB result, in {', '.join(parts)}", shown, "", ""


def percentile(times, share):
    return sorted(times)[int(len(times) * share)]


def paced(subject, templates, rate, seconds):
    records = subject.stored()
    times = steady(subject.target, templates, rate, seconds)
    subject.settle(records + len(times))
    return times


def _latencies(cases, run):
    """Each case gives one round's times for a kind of command. They take turns."""
    times = {(name, kind): [] for name in cases for kind in KINDS}
    for one_round in cases.values():
        one_round(run.templates["unique"], 2)
    for _ in range(run.rounds):
        for (name, kind), found in times.items():
            found += cases[name](run.templates[kind], run.seconds)

    def show(name, against=None):
        def cell(kind):
            slow, median = (percentile(times[name, kind], share) for share in (0.99, 0.5))
            if against is None:
                return f"{slow:.1f} ms (median {median:.2f})"
            ratio = slow / percentile(times[against, kind], 0.99)
            return f"{slow:.1f} ms, {ratio:.2f}× {against} (median {median:.2f})"

        return cell

    return show


def _at(rate, subject):
    return lambda templates, seconds: paced(subject, templates, rate, seconds)


def latency(run):
    with Opa() as opa, Hookgate(production=True) as ours:
        show = _latencies({"OPA": _at(1000, opa), "ours": _at(1000, ours)}, run)
    yield row("p99 at 1,000 calls a second: OPA", show("OPA"))
    yield row(f"The same on {ours.name}", show("ours", "OPA"), "within 2× OPA")


def pages(run):
    with Opa() as opa, Hookgate(production=False) as ours:
        cost(ours, ours.target, run.templates["unique"], 10)  # a trail to list and to export
        token = ours.service.bootstrap(team="readers", email="reader@example.com").api_token
        traffic = {"lists": 0, "megabytes": 0, "seconds": 0}

        def beside_pages(templates, seconds):
            with browsing(ours.target, token) as (lists, exported):
                times = steady(ours.target, templates, 500, seconds)
            traffic["lists"] += lists.value
            traffic["megabytes"] += exported.value / 1e6
            traffic["seconds"] += seconds
            ours.settle(0)
            return times

        show = _latencies(
            {"OPA": _at(500, opa), "quiet": _at(500, ours), "busy": beside_pages}, run
        )
    lists, megabytes = (traffic[name] / traffic["seconds"] for name in ("lists", "megabytes"))
    assert lists and megabytes, "the pages served nothing"
    yield row("p99 at 500 calls a second: OPA", show("OPA"))
    yield row("The same, embedded", show("quiet", "OPA"), "within 2× OPA")
    label = f"The same beside {lists:.0f} lists and {megabytes:.1f} MB of CSV a second"
    yield row(label, show("busy", "quiet"), "within 2× quiet")


def scale(run):
    with Hookgate(production=False) as ours:
        sizes = {"base": (1, 50), "rules": (1, 1000), "teams": (1000, 50)}
        targets = {
            name: (ours, ours.organization(name, teams=teams, rules=rules))
            for name, (teams, rules) in sizes.items()
        }
        used = costs(targets, run)

    def show(name):
        return lambda kind: f"{used[name, kind]['own'] / used['base', kind]['own']:.2f}×"

    yield row("Cost with 1,000 rules against 50", show("rules"), "at most 1.2×")
    yield row("Cost with 1,000 teams against 1", show("teams"), "at most 1.2×")


def large(run):
    for production in (False, True):
        quiet, busy = ({kind: [] for kind in KINDS} for _ in range(2))
        bodies = dict.fromkeys(KINDS, 0)
        with Hookgate(production=production) as ours:
            with uploading(ours.target):
                paced(ours, run.templates["unique"], 500, 2)
            for _ in range(run.rounds):
                for kind, templates in run.templates.items():
                    quiet[kind] += paced(ours, templates, 500, run.seconds / 2)
                    with uploading(ours.target) as answered:
                        busy[kind] += steady(ours.target, templates, 500, run.seconds / 2)
                    bodies[kind] += answered.value
                    ours.settle(0)
        cells = []
        for kind in KINDS:
            alone, beside = percentile(quiet[kind], 0.99), percentile(busy[kind], 0.99)
            rate = bodies[kind] / (run.rounds * run.seconds / 2)
            cells.append(
                f"{beside / alone:.1f}× ({beside:.1f} against {alone:.1f} ms;"
                f" {rate:.0f} bodies a second)"
            )
        yield f"p99 beside 6 MB bodies: {ours.name}", *cells, "at most 3× quiet"


def memory(run):
    """Each call is a session of its own, so that the store of sessions fills and must drop some."""
    sizes, answered = [], 0
    templates = [one.replace(SESSION, CALL) for one in run.templates["unique"]]
    with Hookgate(production=False) as ours:
        while answered < run.calls:
            answered += flood(ours.target, templates, run.seconds)
            sizes.append((answered, ours.gate_megabytes()))
        ours.settle(answered)
    parts = [next(mb for at, mb in sizes if at >= run.calls * n / 8) for n in range(1, 9)]
    label = f"Gate's memory at each eighth of {run.calls:,} calls, embedded"
    yield label, "", ", ".join(f"{mb:.0f}" for mb in parts) + " MB", "under 200 MB, levelling off"


def start(run):
    def seconds():
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            with Service(Path(folder)) as service:
                eventually(lambda: service.http.get("/readyz").status_code == 200)
                return time.perf_counter() - began

    slowest = max(seconds() for _ in range(run.rounds))
    yield "Start to ready: embedded, empty data folder", f"{slowest:.1f} s", "", "under 5 s"


MEASURES = {one.__name__: one for one in (cpu, whole, latency, pages, scale, large, memory, start)}
