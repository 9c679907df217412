"""The words that name places, and values cut down to what may be kept of them."""

import re
from collections.abc import Iterable, Sequence

from policies.engine.actions import vocabulary as words
from policies.engine.effects import UNKNOWN


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def pairs(text: str) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in text.split())


ADDRESSES = word_set("host hostname server url uri endpoint address addr dsn broker api")
#: Choosing one of these chooses everything under it.
WHOLES = ADDRESSES | word_set("context profile environment stage target configuration connection")
#: These are chosen within a whole, or beside each other.
PARTS = word_set("""
    project organization cluster namespace database space workspace team account subscription tenant
    instance site stack app repository dataset deployment inventory remote store realm
""")
PLACES = WHOLES | PARTS
_SPELLINGS = pairs("""
    ctx=context env=environment org=organization ns=namespace db=database dbname=database
    repo=repository conn=connection application=app addresses=address kubeconfig=context
    cloud=context dbstring=dsn
""")
_FILLERS = word_set("id name ref slug string alias default current active base")
ENVIRONMENTS = words.STAGING | words.THROWAWAY | word_set("prod production prd live ci")

_SECRET_NAME = re.compile(
    r"PASS|PWD|SECRET|TOKEN|KEY(?!SPACE)|CRED|AUTH|PRIVATE|SALT|COOKIE|SIGN|HOOK|BEARER|JWT"
    r"|(?<![A-Z])(?:PW|PAT|PIN|OTP|SESSION)(?![A-Z])"
)
_SCHEME = re.compile(r"(?:[A-Za-z][\w+.-]{0,30}:){1,4}//")
_HOST_SETTING = re.compile(r"(?:^|[ ;])(?:host|server|data source) ?= ?(?:tcp:)?([\w.()-]+)", re.I)
_ACCOUNT_SETTING = re.compile(r"(?:^|;)AccountName=(\w{1,24})(?:;|$)")
_THIS_MACHINE = ("(localdb)", "(local)", ".")
_PLAIN = re.compile(rf"[\w.:/\\~+,*\[\]{UNKNOWN}-]{{1,300}}")
_LONG_RUN = re.compile(r"[A-Za-z0-9+]{20,}")
_AFTER_ADDRESS = re.compile(r"[?;#\s]")


def noun_of(name: Sequence[str]) -> str:
    """The kind of place that a flag's, key's or variable's words end in, or nothing."""
    word = next((word for word in reversed(name) if word not in _FILLERS), "")
    for form in (word, word.removesuffix("s")):
        if (form := _SPELLINGS.get(form, form)) in PLACES:
            return form
    return ""


def has_environment(name: str) -> bool:
    return not ENVIRONMENTS.isdisjoint(words.split(name))


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name.upper()))


def bare(value: str) -> str:
    """A name, path or address without user, password and query. Anything else gives nothing."""
    value = value[:1000].strip()
    if scheme := _SCHEME.match(value):
        value = scheme[0] + _AFTER_ADDRESS.split(value[scheme.end() :].rpartition("@")[2])[0]
    elif value.lower().startswith("usedevelopmentstorage=true"):
        value = "tcp://localhost"
    elif found := _ACCOUNT_SETTING.search(value):
        value = "tcp://localhost" if found[1] == "devstoreaccount1" else found[1]
    elif found := _HOST_SETTING.search(value):
        value = "tcp://" + ("localhost" if found[1].lower() in _THIS_MACHINE else found[1])
    elif "@" in value and ":" in value:
        value = "tcp://" + _AFTER_ADDRESS.split(value.rpartition("@")[2])[0].removeprefix("tcp(")
        value = value.replace(")", "")
    elif value.startswith(("jdbc:", "file:", "sqlite:")):
        value = _AFTER_ADDRESS.split(value)[0]
    value = _LONG_RUN.sub(lambda run: run[0] if _is_word(run[0]) else UNKNOWN, value)
    return value if _PLAIN.fullmatch(value) and value.strip(UNKNOWN) else ""


def _is_word(run: str) -> bool:
    return run.isalpha() and run[1:].islower()


def bare_names(values: Iterable[str]) -> tuple[str, ...]:
    """A few of them, each once. A context's or an account's name may have a space or an `@`."""
    found = (
        bare(value) or ("" if ":" in value else bare(re.sub("[ @]", "-", value[:60].strip())))
        for value in values
    )
    return tuple(dict.fromkeys(filter(None, found)))[:8]


def is_address(value: str) -> bool:
    """Whether it says which machine. A bucket's or a file's URL does not."""
    if scheme := _SCHEME.match(value):
        return scheme[0] not in ("s3://", "gs://", "file://", "oci://", "ss:///")
    return bool(_HOST.fullmatch(value[:300]) or _HOST_SETTING.search(value, 0, 300))


_HOST = re.compile(
    r"(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|(?:[\w-]+\.)+(?:com|net|org|io|dev|cloud|internal|corp))"
    r"(?::\d+)?|[A-Za-z][\w.-]*\.[a-z]+:\d{2,5}"
)


def mode_of_key(value: str) -> str:
    """`live` or `test`, for a key that starts as `sk_live_` does."""
    found = re.match(r"[a-z]{2,4}_(live|test)_", value)
    return found[1] if found else ""
