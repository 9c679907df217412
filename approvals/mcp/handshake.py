"""A real MCP handshake, through the guarded client."""

from collections.abc import Callable, Mapping
from datetime import timedelta

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from audit.support.outbound import OutboundError, guarded_client, retry_after


def check_server(
    url: str,
    headers: Mapping[str, str],
    seconds: float,
    on_retry_after: Callable[[timedelta], None] = lambda wait: None,
    on_refusal: Callable[[int], None] = lambda status: None,
) -> str:
    """Try a handshake, and return what went wrong, if anything.

    A 4xx counts as reachable, since developers sign in with other credentials than ours.
    It is given to `on_refusal`.
    """
    statuses: list[int] = []
    greeted = False

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)
            on_retry_after(retry_after(response))

    async def handshake() -> None:
        nonlocal greeted
        with anyio.fail_after(seconds):
            async with guarded_client(headers) as http:
                http.event_hooks["response"].append(note)
                async with Client(streamable_http_client(url, http_client=http)):
                    greeted = True

    try:
        anyio.run(handshake)
    except Exception as error:  # The SDK's own messages quote the server, and the whole URL.
        if greeted:
            return ""
        if unreached := _outbound_error(error):
            return str(unreached)
        if isinstance(error, TimeoutError):
            return f"The handshake took more than {seconds:g} s."
        if statuses and 400 <= statuses[-1] < 500:
            on_refusal(statuses[-1])
            return ""
        if statuses and statuses[-1] >= 300:
            return f"It answered HTTP {statuses[-1]}."
        return "It answered, but not as an MCP server."
    return ""


def _outbound_error(error: BaseException | None) -> OutboundError | None:
    if error is None or isinstance(error, OutboundError):
        return error
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    return next(filter(None, map(_outbound_error, inner)), None)
