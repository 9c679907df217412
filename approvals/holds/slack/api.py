"""Slack's Web API, through the guard that every outbound request passes."""

import re
from datetime import timedelta
from typing import Any

import msgspec
from django.conf import settings
from slack_sdk import WebClient
from slack_sdk.web import SlackResponse

from audit.support import outbound

_CODE = re.compile(r"[a-z_]{1,60}")
_NEW_TOKEN = "An owner should enter the app's current bot token."
_INVITE = "Check the channel's ID, and type /invite @Hookgate in it."
_ADVICE = {
    "not_in_channel": _INVITE,
    "channel_not_found": _INVITE,
    "invalid_auth": _NEW_TOKEN,
    "token_revoked": _NEW_TOKEN,
    "account_inactive": _NEW_TOKEN,
    "missing_scope": "Give the app the manifest's scopes, and install it again.",
}
#: These reject one message, and say nothing of the next.
_BAD_MESSAGE = ("invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long")


class SlackError(Exception):
    def __init__(self, text: str, code: str = "", retry_after: timedelta = timedelta()) -> None:
        super().__init__(text)
        self.code, self.retry_after = code, retry_after

    @property
    def pauses_channel(self) -> bool:
        return self.code not in _BAD_MESSAGE


class Client(WebClient):
    """The SDK's own transport would follow redirects, and check no address."""

    def __init__(self, token: str) -> None:
        super().__init__(token, base_url=settings.HOOKGATE_SLACK_API_URL)

    def api_call(self, api_method: str, **given: Any) -> SlackResponse:
        url = self.base_url + api_method
        body = msgspec.json.encode(given.get("json") or given.get("params") or {})
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json;charset=utf-8",
        }
        try:
            reply = outbound.post(url, body, headers)
        except outbound.OutboundError as error:
            raise SlackError(str(error)) from None
        if reply.status != 200:
            raise SlackError(f"Slack answered with HTTP {reply.status}.", "", reply.retry_after)
        try:
            data = msgspec.json.decode(reply.body, type=dict[str, Any])
        except msgspec.DecodeError:
            raise SlackError("Slack's answer could not be read.") from None
        if not data.get("ok"):
            code = code if _CODE.fullmatch(code := str(data.get("error"))) else "unknown_error"
            raise SlackError(f"Slack said {code}. {_ADVICE.get(code, '')}".strip(), code)
        return SlackResponse(
            client=self,
            http_verb="POST",
            api_url=url,
            req_args={},
            data=data,
            headers={},
            status_code=reply.status,
        )
