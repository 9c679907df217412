import json
import logging
import re
import sys
from pathlib import Path

import pytest

from approvals.gate.metrics import counters
from audit.redaction.logs import Json, WithoutSecrets
from tests.support.hooks import AWS_KEY, FORBIDDEN, bash
from tests.support.scrapes import METRICS_TOKEN, SCRAPER, Scrape


@pytest.fixture
def scrape(gate, settings):
    settings.HOOKGATE_METRICS_TOKEN = METRICS_TOKEN
    return lambda: Scrape(gate.run(gate.http.get("/metrics", headers=SCRAPER)))


def test_metrics_need_their_own_token(gate, settings):
    for wanted in ("", METRICS_TOKEN):
        settings.HOOKGATE_METRICS_TOKEN = wanted
        for sent in (b"", b"Bearer ", b"Bearer \xff", b"Bearer " + gate.token.encode()):
            response = gate.run(gate.http.get("/metrics", headers={b"Authorization": sent}))
            assert response.status_code == 401
            assert "HOOKGATE_METRICS_TOKEN" in response.text


def test_verdicts_refusals_time_and_backlog_are_told(gate, scrape):
    for command in ("ls", "ls", FORBIDDEN):
        gate.post(bash(command))
    gate.post(bash("ls"), token="")
    found = scrape()
    assert found("decisions_total", client="claude", verdict="pass", enforced="true") == 2
    assert found("decisions_total", verdict="deny") == 1
    assert found("refusals_total", rule="gate.token") == found("refusals_total") == 1
    assert found("decision_seconds_count") == found("decision_seconds_bucket", le="+Inf") == 3
    assert 0 < found("decision_seconds_sum") < 60
    on_disk = sum(path.stat().st_size for path in (gate.folder / "journal").iterdir())
    assert found("journal_backlog_bytes") == on_disk > 0
    assert 0 < found("journal_backlog_seconds") < 60
    assert 0 <= found("snapshot_age_seconds") < 60


def test_a_journal_that_fails_is_counted_each_time_and_logged(gate, scrape, caplog):
    (gate.folder / "journal").write_text("a file where the folder should be")
    for _ in range(3):
        gate.post(bash("ls"))
    assert scrape()("faults_total", kind="journal") == 3
    assert "without a record" in caplog.text
    assert gate.get("/readyz").status_code == 503
    assert gate.get("/readyz?exclude=journal").status_code == 200


def test_a_new_process_counts_on_from_a_dead_one(tmp_path):
    for expected in (1, 2):
        publisher = counters.Publisher(tmp_path, lambda: (0, 0))
        publisher.start()
        counters.failed("other")
        ((figures, alive),) = publisher.everyone()
        publisher.close()
        assert (figures["fault", "other"], alive) == (expected, True)


def test_the_example_alerts_name_only_metrics_that_exist(scrape, settings):
    (settings.HOOKGATE_DATA_DIR / "broker").mkdir(exist_ok=True)
    alerts = (Path(__file__).parents[3] / "deploy/prometheus/alerts.yml").read_text()
    named = set(re.findall(r"hookgate_\w+", alerts))
    assert len(named) > 5
    assert named <= {sample.name for sample in scrape().samples}


def test_a_json_log_line_holds_its_traceback_and_no_secret():
    try:
        raise ValueError(f"postgresql://app:hunter2@db/shop {AWS_KEY}")
    except ValueError:
        record = logging.LogRecord("a", logging.ERROR, "", 0, 'x\n"%s"', ("y",), sys.exc_info())
    WithoutSecrets().filter(record)
    (line,) = Json().format(record).splitlines()
    assert json.loads(line)["message"].startswith('x\n"y"\nTraceback')
    assert "hunter2" not in line
    assert AWS_KEY not in line
