"""What a notification says, in each channel's form."""

import unicodedata
from typing import Any

import msgspec

from audit.ingest.entries import column_text

#: The most characters that Slack accepts in one block. A single fact has at most half as many.
SLACK_BLOCK = 3000
# Chat tools make mentions, markup and links out of these, so each gives way to a look-alike.
_LOOK_ALIKES = str.maketrans(
    {"<": "\u2039", ">": "\u203a", "@": "\uff20", "&": "\uff06", "`": "\u02cb", "*": "\u2217"}
    | {"~": "\u223c", "[": "\uff3b", "]": "\uff3d", "\n": " \u23ce ", "\t": " "}
)


class Notice(msgspec.Struct, frozen=True):
    event: str
    #: The id of what it is about, such as the approval or the finding.
    id: str
    title: str
    facts: dict[str, str]
    link: str
    #: Who can decide it, for an email channel without an address of its own.
    deciders: tuple[str, ...] = ()
    #: For programs: redacted like `facts`, but with every character as it was.
    data: dict[str, str] = {}

    @property
    def link_text(self) -> str:
        is_news = self.event.startswith(("freeze.", "health."))
        return "Open Hookgate" if is_news else "Look and decide"


def inert(text: str) -> str:
    """Redacted text on one line that can mention, format and link to nothing."""
    text = column_text(text, 500).translate(_LOOK_ALIKES).replace("://", "\u2236//")
    return "".join("\ufffd" if unicodedata.category(char)[0] == "C" else char for char in text)


def lines(notice: Notice) -> list[str]:
    return [f"{name}: {text}" for name, text in notice.facts.items()]


def as_email(notice: Notice) -> str:
    return "\n".join([*lines(notice), "", f"{notice.link_text}: {notice.link}", ""])


def as_slack(notice: Notice) -> dict[str, Any]:
    texts = [notice.title]
    for line in lines(notice):
        # Counted in UTF-16, where an emoji is two characters, to be safe however Slack counts.
        if len((joined := f"{texts[-1]}\n{line}").encode("utf-16-le")) // 2 <= SLACK_BLOCK:
            texts[-1] = joined
        else:
            texts.append(line)
    plain = [{"type": "plain_text", "text": text, "emoji": False} for text in texts]
    link = {"type": "mrkdwn", "text": f"<{notice.link}|{notice.link_text}>"}
    return {
        "text": notice.title,
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [{"type": "section", "text": text} for text in (*plain, link)],
    }


def as_teams(notice: Notice) -> dict[str, Any]:
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        # A text run, unlike a text block, is never read as Markdown.
        "body": [
            {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]}
            for line in (notice.title, *lines(notice))
        ],
        "actions": [{"type": "Action.OpenUrl", "title": notice.link_text, "url": notice.link}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def as_webhook(notice: Notice) -> dict[str, Any]:
    return {
        "format_version": 1,
        "type": notice.event,
        "id": notice.id,
        "title": notice.title,
        "facts": notice.facts,
        "link": notice.link,
        "data": notice.data,
    }
