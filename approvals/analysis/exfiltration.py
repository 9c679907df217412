"""`analysis.exfiltration`: a secret was read, and the session then sent data to a new host."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from approvals.analysis.tally import Stored, keep
from approvals.decision.signs import reads_credentials
from audit.findings import finding_for
from audit.models import Finding
from policies.engine.rules import ActiveRule
from policies.engine.rules.marks import outside_hosts


def find(stored: Stored, rule: ActiveRule) -> Iterator[Finding]:
    record, tally = stored.record, stored.tally
    if not stored.ran:
        return
    # One call can read a file and send it, but its output comes after what it sends.
    if not (tally.secret_read_in or stored.failed) and reads_credentials(
        stored.call, stored.effects
    ):
        tally.secret_read_in = str(record.id)
    given = {note["fingerprint"] for note in record.secrets if note["part"] == "input"}
    carried = not given.isdisjoint(tally.fingerprints)

    for reached in outside_hosts(stored.effects)[:20]:
        host = reached.host[:200]
        if not tally.secret_read_in:
            keep(tally.hosts, host)
        elif (reached.sends or carried) and host not in tally.hosts:
            if any(fnmatchcase(host, glob.lower()) for glob in rule.settings["known_hosts"]):
                continue
            yield finding_for(
                record,
                rule.id,
                Finding.Severity.CRITICAL if carried else Finding.Severity.HIGH,
                f"{'A secret' if carried else 'After a secret was read, data'} went to {host}",
                about=host,
                host=host,
                records=[tally.secret_read_in],
            )

    for note in record.secrets:
        if note["part"] == "output" and note["fingerprint"] not in given:
            tally.secret_read_in = tally.secret_read_in or str(record.id)
            keep(tally.fingerprints, note["fingerprint"])
