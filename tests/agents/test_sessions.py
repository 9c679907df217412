import json

from tests.support.programs import eventually

WRITE = {"name": "Write", "input": {"file_path": "{project}/app.py", "content": "x = 1\n"}}


def test_it_is_gated_once_asked_at_stop_and_reminded_in_the_next_session(service, claude):
    account = service.bootstrap()
    report = claude(account, [WRITE, WRITE | {"marker": "app.py"}])
    gated, retried = report["calls"]
    assert gated["outcome"] == "error" and "facts.first-edit" in gated["told"]
    assert retried["outcome"] == "ran"
    heard = json.dumps(report["model_requests"][-1]["messages"])
    assert "quality.unchecked-edits" in heard and "The files: app.py" in heard
    assert "memory.restore" not in heard
    eventually(lambda: [one for one in account.listed("reviews") if one["closed_at"]])

    heard = json.dumps(claude(account, [])["model_requests"][-1]["messages"])
    assert "not work to redo" in heard and "Files edited:\\n- app.py" in heard
