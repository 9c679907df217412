"""What `serve` checks before it starts anything. An outage is no reason to stop: a mistake is."""

import difflib
import logging
import os
import ssl
from typing import Any
from urllib.parse import urlsplit

import redis
from django.conf import settings
from django.core.management import CommandError
from redis.backoff import NoBackoff
from redis.exceptions import ClusterCrossSlotError, ClusterDownError, MovedError
from redis.retry import Retry

from audit.integrity import checkpoints
from audit.models import Checkpoint
from deploy.environment import setting

log = logging.getLogger(__name__)

#: Processes that run apart have nothing else in common.
_SHARED = {
    "DATABASE_URL": "like postgresql://user:password@host:5432/name",
    "REDIS_URL": "like redis://host:6379/0",
    "URL": "the public address, like https://hookgate.example.com",
    "SECRET_KEY": "the same everywhere; `openssl rand -hex 32` makes one",
}
#: Misspelt, each of these would fall back to its default without a word.
_QUIET = (
    *_SHARED,
    "DATA_DIR",
    "RATE_LIMIT",
    "ORG_RATE_LIMIT",
    "METRICS_TOKEN",
    "LOG_FORMAT",
    "OUTBOUND_PROXY",
)
_IMPATIENT: dict[str, Any] = {
    "socket_timeout": 0.5,
    "socket_connect_timeout": 0.5,
    "retry": Retry(NoBackoff(), 0),
}


def check(apart: bool) -> None:
    problems = [*_misspellings(), *(_missing() if apart else ()), *filter(None, [redis_problem()])]
    if not os.access(settings.HOOKGATE_DATA_DIR, os.W_OK):
        problems.append(
            f"Let this user write to {settings.HOOKGATE_DATA_DIR}, or set HOOKGATE_DATA_DIR."
        )
    if problems:
        raise CommandError("\n".join(problems))


def warn_of_another_key() -> None:
    signer = Checkpoint.objects.order_by("-pk").values_list("key", flat=True).first()
    if signer and signer not in checkpoints.trusted_keys():
        log.error(
            "This database was last used with another secret key, so its stored credentials and"
            " signatures cannot be used here. Set HOOKGATE_SECRET_KEY to that key."
        )


def _misspellings() -> list[str]:
    given = [name[9:] for name in os.environ if name.startswith("HOOKGATE_")]
    return [
        f"HOOKGATE_{name} is not a setting. Rename it to HOOKGATE_{meant}."
        for name in given
        if name not in _QUIET
        for meant in difflib.get_close_matches(name.upper(), _QUIET, 1, 0.85)
    ]


def _missing() -> list[str]:
    problems = [
        f"With --role, set HOOKGATE_{name}: {hint}."
        for name, hint in _SHARED.items()
        if not setting(name)
    ]
    if (key := setting("SECRET_KEY")) and (len(key) < 50 or len(set(key)) < 5):
        problems.append(
            "HOOKGATE_SECRET_KEY needs 50 random characters: use `openssl rand -hex 32`."
        )
    public = urlsplit(setting("URL"))
    if public.scheme == "http" and public.hostname not in ("localhost", "127.0.0.1", "::1"):
        problems.append("HOOKGATE_URL must start with https://, as tokens travel to it.")
    return problems


def redis_problem() -> str:
    """A mistake in HOOKGATE_REDIS_URL, with its fix. An outage is none."""
    if not settings.HOOKGATE_REDIS_URL:
        return ""
    try:
        with redis.Redis.from_url(settings.HOOKGATE_REDIS_URL, **_IMPATIENT) as client:
            # These two keys fall into different slots, which any kind of cluster refuses.
            client.exists("hookgate:ping", "hookgate:pong")
            client.getex("hookgate:ping", ex=1)
    except redis.AuthenticationError:
        return "Redis refuses the user or password. Correct them in HOOKGATE_REDIS_URL."
    except (ClusterCrossSlotError, ClusterDownError, MovedError):
        return (
            "HOOKGATE_REDIS_URL names a Redis Cluster, which Celery and session state cannot use."
            " Name a Redis with cluster mode off."
        )
    except redis.ResponseError as error:
        if any(word in str(error) for word in ("unknown command", "DB index", "permissions")):
            return f"Point HOOKGATE_REDIS_URL at a usable Redis, 6.2 or later: {error}"
    except redis.RedisError as error:
        return _tls_problem(error.__context__)
    except TypeError as error:
        return f"HOOKGATE_REDIS_URL has an option that is not known: {error}."
    return ""


def _tls_problem(cause: BaseException | None) -> str:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"Redis's certificate is not trusted ({cause.verify_message.rstrip('.')}). In"
            " HOOKGATE_REDIS_URL use a host name that is on the certificate, and for a private"
            " authority add ?ssl_ca_certs=/path/to/ca.pem."
        )
    if isinstance(cause, FileNotFoundError | PermissionError):
        return f"A file that HOOKGATE_REDIS_URL names cannot be read: {cause.strerror}."
    return ""
