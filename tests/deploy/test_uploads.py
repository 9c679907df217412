import asyncio

import httpx

from approvals.gate.asgi import Response
from deploy.uploads import STRANGER_LIMIT, Uploads
from policies.tenants.tokens import issue_token


async def measure(scope, receive, send):
    size, more = 0, True
    while more:
        message = await receive()
        size, more = size + len(message["body"]), message["more_body"]
    await Response(200, {"size": size}).send(send)


def sent(size, **headers):
    """How much of the body got through, or the refusal's words."""

    async def chunks():
        for start in range(0, size, 16_384):
            yield b"x" * min(16_384, size - start)

    http = httpx.AsyncClient(transport=httpx.ASGITransport(Uploads(measure)), base_url="http://a")
    response = asyncio.run(http.post("/api/v1/a", content=chunks(), headers=headers))
    return response.json()["size" if response.status_code == 200 else "detail"]


def test_only_a_known_caller_gets_a_large_body_to_django(transactional_db, owner, client, settings):
    api, hook = (issue_token(owner, kind, "t", actor=None)[1] for kind in ("api", "hook"))
    signed_out = client.session.session_key
    assert sent(STRANGER_LIMIT) == STRANGER_LIMIT
    for headers in (
        {},
        {"Authorization": "Bearer hga_unknown"},
        {"Authorization": f"Bearer {hook}"},
        {"Cookie": f"{settings.SESSION_COOKIE_NAME}={signed_out}"},
    ):
        assert "needs an API token" in sent(STRANGER_LIMIT + 1, **headers)

    client.force_login(owner.user)
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    for headers in (
        {"Authorization": f"Bearer {api}"},
        {"Cookie": f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}"},
    ):
        assert sent(limit, **headers) == limit
        assert "larger than 16 MiB" in sent(limit + 1, **headers)
