"""Finds credentials in text. Every pattern runs on RE2, so time is linear in the text."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import re2


class Found(NamedTuple):
    start: int
    end: int
    kind: str


#: Credentials that their own shape gives away. Where two shapes overlap, the first names it.
SHAPES = {
    "private-key": (
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr])*[A-Za-z0-9+/]"
        r"(?s:.*?)(?:-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|\z)"
    ),
    "aws-access-key": r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,}",
    "gitlab-token": r"gl(?:pat|rt|dt|ptt|cbt|oas)-[\w.-]{20,}",
    "slack-token": r"xox[abeprs]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,}",
    "slack-webhook": r"hooks\.slack\.com/(?:services|workflows|triggers)/[A-Za-z0-9/]{20,}",
    "discord-webhook": r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{20,}",
    "anthropic-key": r"\bsk-ant-[\w-]{20,}",
    "openai-key": r"\bsk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|\bsk-[A-Za-z0-9]{32,}",
    "xai-key": r"\bxai-[A-Za-z0-9]{40,}",
    "groq-key": r"\bgsk_[A-Za-z0-9]{40,}",
    "stripe-key": r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|\bwhsec_[A-Za-z0-9+/=]{24,}",
    "google-key": r"\bAIza[\w-]{35,}|\bya29\.[\w.-]{30,}|\bGOCSPX-[\w-]{20,}",
    "npm-token": r"\bnpm_[A-Za-z0-9]{36,}",
    "pypi-token": r"\bpypi-Ag[\w-]{30,}",
    "docker-token": r"\bdckr_(?:pat|oat)_[\w-]{20,}",
    "huggingface-token": r"\bhf_[A-Za-z0-9]{30,}",
    "sendgrid-key": r"\bSG\.[\w-]{16,}\.[\w-]{30,}",
    "twilio-key": r"\bSK[0-9a-f]{32}\b",
    "digitalocean-token": r"\bdo[opr]_v1_[0-9a-f]{64}",
    "shopify-token": r"\bshp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}",
    "databricks-token": r"\bdapi[0-9a-f]{32}",
    "vault-token": r"\bhv[sbr]\.[\w-]{24,}",
    "putty-key": r"Private-Lines: \d+(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]{8,})+",
    "azure-secret": r"\b[\w~.]{3}\dQ~[\w~.-]{31,34}",
    "atlassian-token": r"\bAT[AC]TT3[\w=-]{40,}",
    "linear-key": r"\blin_(?:api|oauth)_[A-Za-z0-9]{32,}",
    "notion-token": r"\bntn_[A-Za-z0-9]{40,}",
    "grafana-token": r"\bgl(?:sa|c)_[\w+/=]{32,}",
    "sentry-token": r"\bsntry[su]_[\w+/=]{32,}",
    "postman-key": r"\bPMAK-[0-9a-f]{24}-[0-9a-f]{34}",
    "doppler-token": r"\bdp\.(?:pt|st|sa|ct)\.[\w.-]{40,}",
    "terraform-token": r"\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}",
    "pulumi-token": r"\bpul-[0-9a-f]{40}",
    "supabase-key": r"\bsbp_[0-9a-f]{40}|\bsb_secret_[\w-]{20,}",
    "planetscale-token": r"\bpscale_(?:tkn|pw|oauth)_[\w.=-]{32,}",
    "rubygems-key": r"\brubygems_[0-9a-f]{48}",
    "replicate-token": r"\br8_[A-Za-z0-9]{37,}",
    "perplexity-key": r"\bpplx-[A-Za-z0-9]{40,}",
    "square-token": r"\bsq0(?:atp|csp)-[\w-]{22,}",
    "mailgun-key": r"\bkey-[0-9a-f]{32}\b",
    "mailchimp-key": r"\b[0-9a-f]{32}-us\d\d?\b",
    "newrelic-key": r"\bNRAK-[A-Z0-9]{27}",
    "tailscale-key": r"\btskey-[a-z]+-[\w-]{20,}",
    "telegram-token": r"\d{8,10}:AA[\w-]{33}",
    "1password-token": r"\bops_eyJ[\w+/=-]{40,}",
    "age-key": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "hookgate-token": r"hg[hal]_[\w-]{40,}",
    "jwt": r"\beyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*",
}

_WORDS = (
    r"pass(?:word|wd|phrase)|[_-]p(?:ass|wd)|secret|token|credentials?"
    r"|(?:api|access|secret|private|signing|encryption|master|account|license)[_-]?key(?:[_-]base)?"
)
# In capitals, more names are plainly a credential's: STRIPE_KEY, but not a dictionary's sort_key.
_CAPITALS = r"_(?:KEY|PAT|AUTH)|\bPASS"
_ENDINGS = r"\d*(?i:[_-](?:\d+|value|b64|base64|prod|production|staging|dev|test|live|old|new))?"
_NAME = rf"[\w.-]*(?:(?i:{_WORDS})|{_CAPITALS}){_ENDINGS}"
_QUOTED = r"""\\"([^"\n]+?)\\"|"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'"""
_VALUE = rf"""(?:{_QUOTED}|((?:[^\s"'`;&|<>\\]|\\[^nr"\n])+))"""
_LATER = r"\b[^\n;|&]*?\s"  # further on in the same command

#: Credentials known by what stands before them. The group that takes part is the value.
CONTEXTS = (
    ("url-password", r"""://[^\s/:@"']*:([^\s/"']+)@"""),
    (
        "auth-header",
        r"""(?i)\bauthorization\\?["']?\s*[:=]\s*\\?["']?(?:(?:bearer|basic|token|api-?key|splunk)\s+)?"""
        r"""([^\s"'\\]{4,})|\bbearer\s+([\w.~+/=-]{20,})""",
    ),
    ("auth-header", r"""(?i)["'<>]\s?(?:set-)?cookie:\s*([^\s"'=]+=[^\n"']+)"""),
    ("auth-header", rf"""["']{_NAME}:[ \t]*([^\s"'\\]+)\\?["']"""),
    ("password", rf"\b{_NAME}={_VALUE}"),
    ("password", rf"""\b{_NAME}\\?["']?\]?[ \t]*(?::=|=>|[:=])[ \t]*(?:{_QUOTED})"""),
    # A line of YAML or INI, perhaps behind a line number or a file name.
    ("password", rf"""(?m)(?:^|[\t :→]){_NAME}[ \t]*[:=][ \t]+([^\s"']+)[ \t\r]*$"""),
    ("password", rf"\s--?{_NAME}[ \t]+(?:pass:)?{_VALUE}"),
    ("password", rf"\b(?:mysql\w*|mariadb[\w-]*){_LATER}-p{_VALUE}"),
    ("password", rf"\b(?:sshpass|mongo\w*|(?:docker|podman|az) login){_LATER}-p[ \t]+{_VALUE}"),
    ("password", rf"\bredis-cli{_LATER}-a[ \t]+{_VALUE}"),
    ("password", rf"""\bcurl{_LATER}(?:-u|--user)[ \t=]*["']?[^\s:"']*:([^\s"']+)"""),
    ("password", rf"\b(?:configure|config) set {_NAME}[ \t]+{_VALUE}"),
    ("password", r"(?i)\b(?:identified by|with password|encrypted password)\s+'([^'\n]+)'"),
    ("password", r"(?i)\b(?:create|alter) (?:user|role) [^;\n]*?\bpassword\s+'([^'\n]+)'"),
    ("password", rf"\b(?:ENV|setx|setenv|set -g?x)[ \t]+{_NAME}[ \t]+{_VALUE}"),
    ("password", rf"<{_NAME}>([^<\n]+)</"),
    ("password", rf"""\bname["']?: *["']?{_NAME}["']?,?\s+["']?value["']?: *{_VALUE}"""),
    ("password", rf"(?i:;\s*pwd=|\b_auth ?= ?|\bclient-key-data: *){_VALUE}"),
    ("password", rf"(?i)\bConvertTo-SecureString[ \t]+(?:-String[ \t]+)?{_VALUE}"),
    ("password", rf"\s-pass(?:in|out)?[ \t]+pass:{_VALUE}"),
    ("password", rf"\s-(?:store|key)pass[ \t]+{_VALUE}"),
    ("password", rf"\bsqlcmd{_LATER}-P[ \t]*{_VALUE}"),
    ("password", rf"\bgh secret set{_LATER}(?:-b|--body)[ \t=]+{_VALUE}"),
    ("password", rf"\bhtpasswd +-\w*b\w* +\S+ +\S+ +{_VALUE}"),
    ("password", rf"\becho +(?:-n +)?{_VALUE} *\|[^\n;|&]*(?:-stdin|--with-token|sudo -S)\b"),
    ("url-password", r"://([A-Za-z0-9_-]{20,})(?::x-oauth-basic|:)?@"),
    ("password", r"\blogin\s+\S+\s+password\s+(\S+)"),
    ("password", r"""[?&](?:sig|signature|key|X-Amz-Signature)=([^\s&"']{16,})"""),
    ("password", r'''"auth"\s*:\s*"([A-Za-z0-9+/=]{12,})"'''),
)

_SHAPES = {kind: re2.compile(pattern.encode()) for kind, pattern in SHAPES.items()}
_ANY_SHAPE = re2.compile("|".join(SHAPES.values()).encode())
_CONTEXTS = [(kind, re2.compile(pattern.encode())) for kind, pattern in CONTEXTS]
_SECRET_NAME = re2.compile(rf"{_NAME}|(?i:(?:proxy-)?authorization|(?:set-)?cookie|pass)".encode())

# Looser than all of the above, and blind to JSON's escapes, so one pass clears most records.
_HINT = re2.compile(
    "|".join(
        [
            *(shape.replace(r"\b", "") for kind, shape in SHAPES.items() if kind != "private-key"),
            rf'(?i:{_WORDS}|auth|bearer|cookie|identified by|"pass")',
            r"PRIVATE KEY|://[^\s/]*@|mysql|mariadb|sshpass|mongo|login|redis-cli|curl",
            r"(?i:sig|signature|key|pwd)=|_KEY|_PAT|PASS|(?i:SecureString)|client-key-data",
            r"(?:store|key)pass|sqlcmd|-stdin|sudo -S",
        ]
    ).encode()
)

# A variable, a template, a placeholder, code, a type or a flag: redacting it would only hide
# what the command means.
_NOT_A_VALUE = re2.compile(
    rb"(?s)\$[A-Za-z_]\w*[,)]?|\$(?:[({]|env:).*|%\w+%"
    rb"|\{.*|<.*>|\[.*|--?[a-z][a-z-]*|\*+|\.\.\.|[=(|>].{0,1}"
    rb"|[A-Za-z_][\w.]*[(\[](?:.*[)\]],?)?|(?:self|this|cls|os|process|settings|config|args|env)\..*"
    rb"|(?i:true|false|none|null|nil|undefined|yes|no|str|string|bytes|int|bool|bearer|basic)[,;)]*"
    rb"|\d{1,3}[,)]?|[a-z_]*(?:password|token|secret|key)[,)]+"
)


def may_hold_secret(data: bytes) -> bool:
    """False only when neither the text, nor any string in it if it is JSON, holds a secret."""
    return _HINT.search(data) is not None


def is_secret_field(name: str, value: str) -> bool:
    """Whether a JSON field's name says that its value is a credential."""
    return bool(
        value
        and _SECRET_NAME.fullmatch(name.encode())
        and not _NOT_A_VALUE.fullmatch(value.encode())
    )


def find_shapes(data: bytes) -> Iterator[Found]:
    for match in _ANY_SHAPE.finditer(data):
        kind = next(kind for kind, shape in _SHAPES.items() if shape.fullmatch(match[0]))
        yield Found(match.start(), match.end(), kind)


@lru_cache(maxsize=1024)
def own_patterns(patterns: tuple[str, ...]) -> tuple[Any, ...]:
    """Compiles an organization's patterns. Raises `re2.error`."""
    options = re2.Options()
    options.log_errors = False
    return tuple(re2.compile(b"(?m)" + pattern.encode(), options) for pattern in patterns)


def _candidates(data: bytes, own: tuple[Any, ...]) -> Iterator[Found]:
    if may_hold_secret(data):
        yield from find_shapes(data)
        for kind, pattern in _CONTEXTS:
            for match in pattern.finditer(data):
                start, end = match.span(match.lastindex)
                if not _NOT_A_VALUE.fullmatch(data[start:end]):
                    yield Found(start, end, kind)
    for pattern in own:
        for match in pattern.finditer(data):
            start, end = match.span(pattern.groupindex.get(b"secret", 0))
            if start < end:
                yield Found(start, end, "custom")


def find_secrets(data: bytes, own: tuple[Any, ...] = ()) -> list[Found]:
    """Every credential in the text, in order. Finds that overlap are joined."""
    found = _candidates(data, own)
    joined: list[Found] = []
    for item in sorted(found, key=lambda item: item.start):
        if joined and item.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(item.end, joined[-1].end))
        else:
            joined.append(item)
    return joined


def mask(kind: str) -> bytes:
    return f"[redacted:{kind}]".encode()


def mask_secrets(text: str) -> str:
    data = text.encode(errors="replace")
    for start, end, kind in reversed(find_secrets(data)):
        data = data[:start] + mask(kind) + data[end:]
    return data.decode(errors="replace")
