"""Reads the `HOOKGATE_*` variables. A bad one stops start-up, with the fix named."""

import math
import os
import secrets
import tempfile
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

import dj_database_url
import platformdirs
from django.core.exceptions import ImproperlyConfigured

DEFAULT_URL = "http://127.0.0.1:8000"
#: Where `serve` notes its address, so that commands run beside it print links that work.
ADDRESS_FILE = "address"
_SQLITE_FILE = "hookgate.sqlite3"
#: A connection that died silently must not hang the threads that follow the database.
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}

#: Set before the settings load, for a command that must leave no folder or key behind.
leave_no_trace = False


def setting(name: str) -> str:
    return os.environ.get(f"HOOKGATE_{name}", "").strip()


def _folder() -> Path:
    folder = Path(setting("DATA_DIR") or platformdirs.user_data_dir("hookgate"))
    return folder.expanduser().resolve()


def has_database() -> bool:
    try:
        return bool(setting("DATABASE_URL")) or (_folder() / _SQLITE_FILE).exists()
    except OSError:  # loading the settings says what is wrong with the folder
        return True


def data_dir() -> Path:
    folder = _folder()
    if leave_no_trace:
        return folder
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"Set HOOKGATE_DATA_DIR to a usable folder: {error}") from error
    return folder


def secret_key(folder: Path) -> str:
    if key := setting("SECRET_KEY"):
        if len(key) < 32:
            raise ImproperlyConfigured("HOOKGATE_SECRET_KEY needs at least 32 random characters.")
        return key
    path = folder / "secret-key"
    try:
        if not path.exists():
            if leave_no_trace:
                return secrets.token_urlsafe(48)
            # Linked into place whole, so that processes starting together agree on one key.
            with tempfile.NamedTemporaryFile("w", dir=folder) as file, suppress(FileExistsError):
                file.write(secrets.token_urlsafe(48))
                file.flush()
                os.fsync(file.fileno())
                path.hardlink_to(file.name)
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"Set HOOKGATE_DATA_DIR to a usable folder: {error}") from error


def public_url(folder: Path) -> str:
    noted = folder / ADDRESS_FILE
    url = setting("URL") or (noted.read_text().strip() if noted.exists() else "") or DEFAULT_URL
    with suppress(ValueError):
        parts = urlsplit(url.rstrip("/"))
        if parts.scheme in ("http", "https") and parts.hostname and not parts.path:
            return f"{parts.scheme}://{parts.netloc.lower()}"
    raise ImproperlyConfigured(
        "HOOKGATE_URL must be an address without a path, like https://hookgate.example.com."
    )


def database(folder: Path) -> dict[str, Any]:
    url = setting("DATABASE_URL")
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": folder / _SQLITE_FILE,
            "OPTIONS": {
                # Writers queue for the lock up front, which stands in for row locks.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL",
            },
        }
    with suppress(ValueError):
        config = dict(dj_database_url.parse(url))
        if config["ENGINE"] == "django.db.backends.postgresql" and config["NAME"]:
            options: Any = config.get("OPTIONS", {})
            # A pooler in transaction mode loses a cursor between two fetches.
            config["DISABLE_SERVER_SIDE_CURSORS"] = True
            return config | {"OPTIONS": _POSTGRES_OPTIONS | options}
    raise ImproperlyConfigured(
        "HOOKGATE_DATABASE_URL must look like postgresql://user:password@host:5432/name, with"
        " special characters percent-encoded. Leave it unset to use SQLite."
    )


def redis_url() -> str:
    url = setting("REDIS_URL")
    with suppress(ValueError):
        parts = urlsplit(url)
        numbered = parts.port != 0 and int(parts.path.strip("/") or 0) >= 0
        if not url or (parts.scheme in ("redis", "rediss") and parts.hostname and numbered):
            return _verified(parts) if parts.scheme == "rediss" else url
    raise ImproperlyConfigured(
        "HOOKGATE_REDIS_URL must look like redis://:password@host:6379/0, with special characters"
        " percent-encoded."
    )


def _verified(url: SplitResult) -> str:
    """Add `ssl_cert_reqs`, without which kombu checks no certificate. redis-py accepts it too."""
    options = dict(parse_qsl(url.query))
    wanted = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if wanted not in ("required", "optional", "none"):
        raise ImproperlyConfigured("In HOOKGATE_REDIS_URL, ssl_cert_reqs is required or none.")
    return url._replace(query=urlencode(options | {"ssl_cert_reqs": wanted})).geturl()


def mail_server() -> SplitResult:
    url = setting("EMAIL_URL")
    with suppress(ValueError):
        parts = urlsplit(url)
        if not url or (parts.scheme in ("smtp", "smtp+starttls", "smtps") and parts.port):
            return parts
    raise ImproperlyConfigured(
        "HOOKGATE_EMAIL_URL must look like smtp+starttls://user:password@host:587."
        " The scheme can also be smtps, or smtp for no TLS."
    )


def proxies() -> int:
    with suppress(ValueError):
        if 0 <= (count := int(setting("PROXIES") or 0)) <= 10:
            return count
    raise ImproperlyConfigured("HOOKGATE_PROXIES must be the number of proxies in front, like 1.")


def rate_limit(name: str = "RATE_LIMIT", default: float = 500) -> float:
    with suppress(ValueError):
        if 0 <= (limit := float(setting(name) or default)) < math.inf:
            return limit
    raise ImproperlyConfigured(f"HOOKGATE_{name} must be a number of calls a second, or 0.")


def org_rate_limit() -> float:
    """An organization's rate limit. By default it is off if the limit for tokens is off."""
    for_token = rate_limit()
    return rate_limit("ORG_RATE_LIMIT", for_token and max(for_token, 2000))


def metrics_token() -> str:
    token = setting("METRICS_TOKEN")
    if token and not (token.isascii() and token.isprintable()):
        raise ImproperlyConfigured(
            "HOOKGATE_METRICS_TOKEN must be plain ASCII. `openssl rand -hex 32` makes one."
        )
    return token


def log_format() -> str:
    if (name := setting("LOG_FORMAT").lower() or "text") in ("text", "json"):
        return name
    raise ImproperlyConfigured("HOOKGATE_LOG_FORMAT must be text or json.")


def outbound_allow() -> str:
    networks = setting("OUTBOUND_ALLOW")
    try:
        for network in filter(None, map(str.strip, networks.split(","))):
            ip_network(network, strict=False)
    except ValueError:
        raise ImproperlyConfigured(
            "HOOKGATE_OUTBOUND_ALLOW must list networks, like 10.20.0.0/16,127.0.0.1."
        ) from None
    return networks


def outbound_proxy() -> str:
    url = setting("OUTBOUND_PROXY")
    with suppress(ValueError):
        parts = urlsplit(url)
        if not url or (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
            return url
    raise ImproperlyConfigured(
        "HOOKGATE_OUTBOUND_PROXY must look like http://user:password@proxy.example.com:3128, with"
        " special characters percent-encoded."
    )


def slack_api_url() -> str:
    url = setting("SLACK_API_URL") or "https://slack.com/api"
    with suppress(ValueError):
        if (parts := urlsplit(url)).scheme in ("http", "https") and parts.hostname:
            return url.rstrip("/") + "/"
    raise ImproperlyConfigured("HOOKGATE_SLACK_API_URL must look like https://slack.com/api.")


def hold_seconds() -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(setting("HOLD_SECONDS") or 120)) <= 3600:
            return seconds
    raise ImproperlyConfigured("HOOKGATE_HOLD_SECONDS must be a number from 0 to 3600.")
