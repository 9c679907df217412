import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.management import CommandError, call_command

from deploy.management import plans
from deploy.management.remote import Exit, Failure, Remote
from tests.support.programs import free_port


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("HOOKGATE_API_TOKEN", "made-up\r\n")


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            running.asked.append(self.headers["Authorization"])
            self.send_response(running.status)
            self.send_header("Location", "/login?ticket=private")
            self.end_headers()
            self.wfile.write(b"<html>")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


def failure(url):
    with pytest.raises(Failure) as caught:
        Remote(url, "acme").ask("teams", expect="results")
    return caught.value.returncode, str(caught.value)


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (307, 2, "redirects to '/login',"),
        (200, 2, "did not answer as Hookgate"),
        (403, 2, "did not answer as Hookgate"),
        (502, 4, "cannot answer now"),
        (413, 1, "more than"),
    ],
)
def test_what_is_not_hookgates_answer(server, status, code, words):
    server.status = status
    found, message = failure(server.url)
    assert (found, words in message, server.asked) == (code, True, ["Bearer made-up"])


@pytest.mark.parametrize(
    "url", ["", "localhost", "ftp://localhost", "http://localhost/api", "http://a:b@localhost"]
)
def test_a_bad_address(url):
    with pytest.raises(Failure, match="--url must be"):
        Remote(url, "acme")


def test_an_outage_and_a_missing_token(monkeypatch):
    url = f"http://127.0.0.1:{free_port()}"
    assert failure(url) == (4, f"No answer from {url}: Connection refused.")
    monkeypatch.delenv("HOOKGATE_API_TOKEN")
    assert failure(url)[0] == 3


def test_following_a_replay_outlasts_a_restart():
    answers = [{"state": "done"}]

    def look():
        if len(answers) == 1:
            answers.append("missed")
            raise Failure(Exit.UNAVAILABLE, "away")
        return answers[0]

    assert plans.follow({"state": "running"}, look, 60) == {"state": "done"}


def test_a_plan_on_the_server(owner, tmp_path):
    file, output = tmp_path / "a.yaml", io.StringIO()
    file.write_text("name: first\ndescription: |\n  ```\n")
    plan = ("policy", "plan", str(file), "--org", "acme", "--team", owner.team.slug)
    call_command(*plan, stdout=output)
    assert "\n````diff\n" in output.getvalue()
    assert "**0 stricter**" in output.getvalue()
    with pytest.raises(CommandError, match="did not finish"):
        call_command(*plan, "--wait", "0", stdout=output)
    assert "totals are partial" in output.getvalue()
