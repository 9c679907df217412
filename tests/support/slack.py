"""A stand-in for Slack on loopback. It keeps messages, and signs what their readers do."""

import hmac
import itertools
import json
import time
from urllib.parse import urlencode

from slack_sdk.models.blocks import Block

from tests.support.receivers import Receiver

TOKEN, SIGNING_SECRET = "xoxb-made-up-for-tests", "0123456789abcdef" * 2
WORKSPACE, CHANNEL = "T0ACME", "C0ONCALL1"


def signed(form, secret=SIGNING_SECRET, age=0):
    """A request's body and headers. The signature is made without the SDK, which checks it."""
    body, at = urlencode(form), str(int(time.time()) - age)
    signature = hmac.digest(secret.encode(), f"v0:{at}:{body}".encode(), "sha256").hex()
    return body, {
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Slack-Request-Timestamp": at,
        "X-Slack-Signature": f"v0={signature}",
    }


def buttons(message):
    rows = [block["elements"] for block in message["blocks"] if block["type"] == "actions"]
    return {button["text"]["text"]: button for row in rows for button in row}


def texts(part):
    """Each piece of text in a message, with its type."""
    if isinstance(part, dict) and "type" in part and isinstance(part.get("text"), str):
        return [(part["type"], part["text"])]
    inside = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return [found for one in inside for found in texts(one)]


def words(message):
    return "\n".join(text for _, text in texts(message))


class Slack(Receiver):
    def __init__(self):
        super().__init__()
        self.api_url, self.workspace = f"{self.url}/api/", WORKSPACE
        #: Messages as they now read, and what was said to one person only.
        self.messages, self.replies = [], []
        #: While it is set, every call fails with it.
        self.error = ""
        self._numbers = itertools.count(1)

    def answer(self, path, headers, body):
        known = headers["Authorization"] == f"Bearer {TOKEN}"
        error = self.error if known else "invalid_auth"
        result = {"error": error} if error else self._call(path.split("/")[-1], json.loads(body))
        return self.status, json.dumps({"ok": "error" not in result, **result}).encode()

    def _call(self, method, given):
        if method == "auth.test":
            return {"team": "Acme", "team_id": self.workspace}
        for block in given["blocks"]:
            Block.parse(block).to_dict()  # the SDK knows Slack's limits
        if given["channel"] != CHANNEL and (method, given["channel"]) != (
            "chat.postMessage",
            "#ops",
        ):
            return {"error": "channel_not_found"}
        if method == "chat.postEphemeral":
            self.replies.append(given)
        elif method == "chat.postMessage":
            where = {"channel": CHANNEL, "ts": f"1700000000.{next(self._numbers):06}"}
            self.messages.append(given | where)
            return where
        elif found := [at for at, one in enumerate(self.messages) if one["ts"] == given["ts"]]:
            self.messages[found[0]] = given
        else:
            return {"error": "message_not_found"}
        return {}

    def press(self, user, button, message, workspace=WORKSPACE, **signing):
        """`button` is a label in the message, or a whole button."""
        button = buttons(message)[button] if isinstance(button, str) else button
        payload = {
            "type": "block_actions",
            "team": {"id": WORKSPACE, "domain": "acme"},
            "user": {"id": user, "username": user.lower(), "team_id": workspace},
            "container": {"type": "message", "channel_id": CHANNEL, "message_ts": message["ts"]},
            "trigger_id": str(next(self._numbers)),
            "message": message,
            "actions": [button | {"block_id": "b", "action_ts": str(time.time())}],
        }
        return signed({"payload": json.dumps(payload)}, **signing)

    def type(self, user, line, workspace=WORKSPACE):
        command, _, text = line.partition(" ")
        form = {"command": command, "text": text, "team_id": workspace, "user_id": user}
        return signed(form | {"trigger_id": next(self._numbers)})
