"""Tells an outage from a tool's own error, by the words of the failure."""

from typing import Any

import re2

from approvals.decision.signs import text_of

#: How many characters of an error are read. An outage is named near the start.
_READ = 2000
_STATUS_FIELDS = ("code", "status", "status_code", "statusCode")
_PHRASES = {
    "401": (
        r"unauthori[sz]ed(?:$|[^.]|\.$|\.\W)|auth\w* (?:failed|required)"
        r"|(?:token|session|login) (?:has )?expired"
    ),
    "403": r"forbidden(?:$|[.,:;)\"'\n])",
    "429": r"too many requests|rate[ -]limit(?:ed| exceeded| reached)",
    "503": r"(?:service|server|temporarily) (?:is )?(?:unavailable|overloaded)|^overloaded",
}
# A bare number could be an issue or a line number, so a status needs these words around it.
_BEFORE = r"(?:^|-32\d{3}:|\b(?:https?(?:/[\d.]+)?|status\w*|code|error|failed:|upstream))"
_AFTER = r"(?:unauthori|forbidden|too many|service|rate|error|client error|server error)"
# After these verbs a number could still be a count ("got 503 rows"), so `_THEN` must follow.
_ANSWERED = r"\b(?:returned|responded|answered|with|got|received)(?: an?)?[\s:(\"']+"
_THEN = r"(?:$|\s*[^\w\s]| (?:from|after|when|while|for|on|status|response|bad|access)\b)"
_CAUSES = {
    **{
        f"HTTP {code}": rf"{_BEFORE}[\s:=(\"']*{code}\b|\({code}\)|\b{code}\W+{_AFTER}"
        rf"|{_ANSWERED}{code}{_THEN}|\b(?:{words})"
        for code, words in _PHRASES.items()
    },
    "connection refused": (
        r"\be(?:connrefused|hostunreach|netunreach)\b|connection ?(?:was )?(?:refused|failed|error)"
        r"|(?:unable|failed) to connect|could not connect|fetch failed|error sending request"
        r"|all connection attempts failed|network error|no route to host"
        r"|(?:host|network|server) (?:is )?(?:unreachable|not reachable)"
    ),
    "name not found": (
        r"\b(?:enotfound|eai_again|getaddrinfo)\b|name or service not known|could not resolve host"
        r"|dns (?:error|lookup|resolution|failure)|failure in name resolution|no such host"
    ),
    "timeout": (
        r"\betimedout\b|timed out|deadline exceeded|mcp error -32001"
        r"|(?:^|error:? |(?:request|connection|connect|read|gateway|call|i/o) ?)timeout"
        r"(?:$|[.:;\n]| after| of| ?error| exceeded| while| waiting)"
    ),
    "connection closed": (
        r"\be(?:connreset|connaborted|pipe)\b|socket hang up|broken pipe|not connected"
        r"|(?:connection|transport|socket|stream|channel) (?:was |is )?"
        r"(?:closed|reset|lost|error|aborted|terminated)"
        r"|closed the connection|server (?:\S+ )?(?:disconnected|closed)|session terminated"
    ),
}
_PATTERNS = {cause: re2.compile(pattern) for cause, pattern in _CAUSES.items()}
#: Timeouts that are no outage: a working server's own slow job, or an argument of that name.
_OWN_TIMEOUT = re2.compile(
    r"\b(?:query|statement|lock|test|job|build|script|navigation|selector|locator|page)\b.{0,40}time"
    r"|(?:validation|invalid|argument|parameter).{0,40}timeout|waiting for (?:locator|selector)"
)


def error_text(error: Any) -> str:
    """The text of an error, with any status code that it gives as a number."""
    parts = [error, error.get("error")] if isinstance(error, dict) else []
    codes = [part.get(name) for part in parts if isinstance(part, dict) for name in _STATUS_FIELDS]
    return text_of([error, *(f"status {code}" for code in codes if type(code) is int)], _READ)


def outage_in(error: str) -> str:
    """The cause of the outage as a fixed phrase; empty if the failure is not an outage."""
    text = error.strip().lower()
    if "hookgate blocked this call" in text:  # some agents report our denial as a failure
        return ""
    for cause, pattern in _PATTERNS.items():
        if pattern.search(text) and not (cause == "timeout" and _OWN_TIMEOUT.search(text)):
            return cause
    return ""


def backoff(failures: int, first: float, longest: float) -> float:
    return max(min(first * 2.0 ** min(failures - 1, 30), longest), 0)
