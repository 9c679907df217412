import asyncio

import httpx
import pytest
from django.core.handlers.asgi import ASGIHandler
from django.core.signals import request_finished
from django.http import HttpResponse, StreamingHttpResponse

from approvals.gate.http.asgi import Response
from deploy.web import admission, readers
from deploy.web.admission import ANONYMOUS_LIMIT, Admission
from policies.tenants.enrolment import enrol
from policies.tenants.service_accounts import create_account
from policies.tenants.tokens import issue_token


async def measure(scope, receive, send):
    size, more = 0, True
    while more:
        message = await receive()
        size, more = size + len(message["body"]), message["more_body"]
    await Response(200, {"size": size}).send(send)


def sent(size, byte=b"x", **headers):
    """How much of the body got through, or the refusal's words."""

    async def chunks():
        for start in range(0, size, 16_384):
            yield byte * min(16_384, size - start)

    http = httpx.AsyncClient(transport=httpx.ASGITransport(Admission(measure)), base_url="http://a")
    response = asyncio.run(http.post("/api/v1/a", content=chunks(), headers=headers))
    return response.json()["size" if response.status_code == 200 else "detail"]


def test_only_a_known_caller_gets_a_large_body_to_django(transactional_db, owner, client, settings):
    api, hook = (issue_token(owner, kind, "t", actor=None)[1] for kind in ("api", "hook"))
    signed_out = client.session.session_key
    assert sent(ANONYMOUS_LIMIT) == ANONYMOUS_LIMIT
    for headers in (
        {},
        {"Authorization": "Bearer hga_unknown"},
        {"Authorization": f"Bearer {hook}"},
        {"Cookie": f"{settings.SESSION_COOKIE_NAME}={signed_out}"},
    ):
        assert "needs an API token" in sent(ANONYMOUS_LIMIT + 1, **headers)

    client.force_login(owner.user)
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    for headers in (
        {"Authorization": f"Bearer {api}"},
        {"Cookie": f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}"},
    ):
        assert sent(limit, **headers) == limit
        assert "larger than 16 MiB" in sent(limit + 1, **headers)
        assert "1,000,000 commas" in sent(1_000_001, b",", **headers)


def test_an_account_with_hooks_uploads_if_it_has_another_scope(transactional_db, owner):
    def sent_by(*scopes):
        secret = create_account("+".join(scopes), owner.team, scopes, actor=owner)[1]
        return sent(ANONYMOUS_LIMIT + 1, Authorization=f"Bearer {secret}")

    assert sent_by("hooks", "scim") == sent_by("policy:check") == ANONYMOUS_LIMIT + 1
    assert "needs an API token" in sent_by("hooks")


class Crowd:
    """Pages that answer `/quick` at once, and all else only when they are let go."""

    def __init__(self):
        self.inside, self.go, self.sent = [], asyncio.Event(), []
        transport = httpx.ASGITransport(Admission(self.pages))
        self.http = httpx.AsyncClient(transport=transport, base_url="http://a")

    async def pages(self, scope, receive, send):
        if scope["path"] != "/quick":
            self.inside.append(scope["path"])
            await self.go.wait()
        await Response(200, {}).send(send)

    def ask(self, token, path="/quick", size=0):
        headers = {"Authorization": f"Bearer {token}"}
        return self.http.post(path, content=b"x" * size, headers=headers)

    async def flood(self, tokens, admitted, path="/slow", size=0):
        self.sent += [asyncio.create_task(self.ask(token, path, size)) for token in tokens]
        async with asyncio.timeout(30):
            while len(self.inside) < admitted:
                await asyncio.sleep(0.01)

    async def let_go(self):
        self.go.set()
        return sorted(response.status_code for response in await asyncio.gather(*self.sent))


@pytest.fixture
def tokens(transactional_db):
    """Of three people in one organization, and one in another."""
    people = [enrol("acme", "web", f"{name}@example.com") for name in "abc"]
    people.append(enrol("rival", "web", "d@example.com"))
    return [issue_token(member, "api", "t", actor=None)[1] for member in people]


def test_a_flood_of_pages_leaves_turns_for_colleagues_and_other_tenants(tokens):
    *acme, rival = tokens

    async def flood():
        crowd = Crowd()
        await crowd.flood([f"hga_made-up-{number}" for number in range(10)], 3)
        await crowd.flood(acme[:1] * 10, 6)
        assert (await crowd.ask(acme[1])).status_code == 200
        await crowd.flood(acme * 10, 9)
        assert (await crowd.ask(rival)).status_code == 200
        assert len(crowd.inside) == admission.PERSON_TURNS + admission.ORG_TURNS
        assert await crowd.let_go() == [200] * 50

    asyncio.run(flood())


@pytest.mark.parametrize(
    ("path", "size"), [("/trail/export.csv", 0), ("/slow", ANONYMOUS_LIMIT + 1)]
)
def test_exports_and_uploads_go_two_at_a_time_and_spare_the_pages(tokens, path, size):
    async def flood():
        crowd = Crowd()
        await crowd.flood(tokens[:1] * 10, 2, path, size)
        await crowd.flood(tokens[-1:], 3, path, size)
        assert (await crowd.ask(tokens[0])).status_code == 200
        assert len(crowd.inside) == 3
        assert await crowd.let_go() == [200] * 11

    asyncio.run(flood())


@pytest.mark.parametrize("limit", [("PERSON_LIMIT", 3), ("WAIT_SECONDS", 0)])
def test_a_request_that_cannot_wait_is_told_to_come_back(tokens, monkeypatch, limit):
    monkeypatch.setattr(admission, *limit)

    async def flood():
        crowd = Crowd()
        await crowd.flood(tokens[:1] * 3, 3)
        refused = await crowd.ask(tokens[0])
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert refused.json()["error"] == "busy"
        assert await crowd.let_go() == [200] * 3
        assert (await crowd.ask(tokens[0])).status_code == 200

    asyncio.run(flood())


@pytest.mark.fault
def test_two_organizations_cannot_take_all_the_exports(tokens):
    third = issue_token(enrol("third", "web", "e@example.com"), "api", "t", actor=None)[1]

    async def flood():
        crowd = Crowd()
        await crowd.flood(tokens * 5, 2 * admission.ORG_EXPORTS, "/trail/export.csv")
        await crowd.flood([third], 2 * admission.ORG_EXPORTS + 1, "/trail/export.csv")
        assert await crowd.let_go() == [200] * 21

    asyncio.run(flood())


class LongAnswers(ASGIHandler):
    """Django, answering everything with 40 chunks."""

    async def get_response_async(self, request):
        async def chunks():
            for _ in range(40):
                yield bytes(self.chunk_size)

        if "export" in request.path:
            return StreamingHttpResponse(chunks())
        return HttpResponse(bytes(40 * self.chunk_size))


@pytest.mark.fault
@pytest.mark.parametrize(
    ("path", "pause", "least_rate", "is_whole"),
    [
        pytest.param("/export.csv", 3600, 1, False, id="a stalled export"),
        pytest.param("/export.csv", 0.03, 10**9, False, id="a trickling export"),
        pytest.param("/export.csv", 0.03, 1, True, id="a long export that keeps up"),
        pytest.param("/page", 3600, 1, False, id="a stalled page"),
        pytest.param("/page", 0.03, 1, False, id="a trickling page"),
    ],
)
def test_a_slow_reader_is_hung_up_on(tokens, monkeypatch, path, pause, least_rate, is_whole):
    monkeypatch.setattr(readers, "PATIENCE_SECONDS", 0.8)
    monkeypatch.setattr(readers, "EXPORT_BYTES_A_SECOND", least_rate)
    headers = [(b"authorization", f"Bearer {tokens[0]}".encode())]
    scope = {"type": "http", "method": "GET", "path": path, "headers": headers}
    incoming, sent, finished = asyncio.Queue(), [], []
    incoming.put_nowait({"type": "http.request"})

    async def send(message):
        sent.append(message)
        await asyncio.sleep(pause)

    def note(**_):  # Django closes the request's database connection on this signal
        finished.append(True)

    request_finished.connect(note)
    asyncio.run(asyncio.wait_for(Admission(LongAnswers())(scope, incoming.get, send), 30))
    request_finished.disconnect(note)
    ended = sent[-1]["type"] == "http.response.body" and not sent[-1].get("more_body")
    assert (ended, finished) == (is_whole, [True])
