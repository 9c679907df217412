"""Tells an outage from a tool's own error, by the words of the failure."""

import re2

_PHRASES = {
    "401": r"unauthori[sz]ed|auth\w* (?:failed|required)|(?:token|session|login) (?:has )?expired",
    "403": r"forbidden(?:$|[.,:;)\"'\n])",
    "429": r"too many requests|rate[ -]limit(?:ed| exceeded| reached)",
    "503": r"(?:service|server|temporarily) (?:is )?unavailable|overloaded",
}
# A number alone could be an issue's or a line's.
_BEFORE = (
    r"(?:^|\b(?:https?(?:/[\d.]+)?|status\w*|code|error|returned|responded|with|got|received))"
)
_AFTER = r"(?:unauthori|forbidden|too many|service|rate|error|client error|server error|from)"
_CAUSES = {
    **{
        f"HTTP {code}": rf"{_BEFORE}[\s:=(\"']*{code}\b|\({code}\)|\b{code}\W+{_AFTER}"
        rf"|\b(?:{words})"
        for code, words in _PHRASES.items()
    },
    "connection refused": (
        r"\be(?:connrefused|hostunreach|netunreach)\b|connection (?:was )?(?:refused|failed|error)"
        r"|(?:unable|failed) to connect|could not connect|fetch failed|error sending request"
        r"|all connection attempts failed|(?:host|network|server) (?:is )?unreachable"
    ),
    "name not found": (
        r"\b(?:enotfound|eai_again|getaddrinfo)\b|name or service not known|could not resolve host"
        r"|dns (?:error|lookup|resolution|failure)|failure in name resolution"
    ),
    "timeout": (
        r"\betimedout\b|timed out"
        r"|(?:^|error:? |request |connection |connect |read |gateway )timeout"
        r"(?:$|[.:;\n]| after| of| error| exceeded| while)|deadline exceeded|mcp error -32001"
    ),
    "connection closed": (
        r"\be(?:connreset|connaborted|pipe)\b|socket hang up|broken pipe|not connected"
        r"|(?:connection|transport|socket|stream|channel) (?:was |is )?(?:closed|reset|lost|error)"
        r"|closed the connection|server disconnected|session terminated"
    ),
}
_PATTERNS = {cause: re2.compile(pattern) for cause, pattern in _CAUSES.items()}
#: What a working server says of its own work.
_OWN_TIMEOUT = re2.compile(
    r"\b(?:query|statement|lock|test|job|build|script|navigation|selector|locator|page)\b.{0,40}time"
)


def outage_in(error: str) -> str:
    """The cause, in fixed words; empty if the failure is no outage."""
    text = error.strip().lower()
    if "hookgate blocked this call" in text:  # some agents report our denial as a failure
        return ""
    for cause, pattern in _PATTERNS.items():
        if pattern.search(text) and not (cause == "timeout" and _OWN_TIMEOUT.search(text)):
            return cause
    return ""


def backoff(failures: int, first: float, longest: float) -> float:
    return max(min(first * 2.0 ** min(failures - 1, 30), longest), 0)
