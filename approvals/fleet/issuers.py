"""Checks an OIDC token against its issuer's published keys, which are cached."""

import time
from typing import Any

import jwt
import msgspec
from django.core.cache import cache
from django.core.exceptions import ValidationError

from policies.tenants.discovery import describe, fetch, require_tls
from policies.tenants.tokens import digest

ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512")
#: Seconds: how long keys are kept, and the least time before anyone's token has them read again.
KEEP, REST = 3600, 10
#: Seconds by which the issuer's clock may differ from ours.
LEEWAY = 60


class IssuerAway(Exception):
    """Its keys cannot be read. The message says why."""


class Issuer(msgspec.Struct):
    issuer: str
    jwks_uri: str


class KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


def look_up(issuer: str) -> tuple[str, list[dict[str, Any]]]:
    """The issuer as its tokens spell it, and its keys."""
    found = describe(issuer, Issuer)
    require_tls(found.jwks_uri)
    keys = fetch(found.jwks_uri, KeySet, "holds no signing keys").keys
    cache.set(_slot(found.issuer), (time.time(), time.time() + KEEP, keys, ""), KEEP)
    return found.issuer, keys


def verified(id_token: str, issuer: str) -> dict[str, Any]:
    """The token's claims, or else `jwt.PyJWTError`. The audience is left to the caller."""
    header = jwt.get_unverified_header(id_token)
    if (algorithm := header.get("alg")) not in ALGORITHMS:
        raise jwt.InvalidAlgorithmError("It is not signed with a public-key algorithm")
    key = _key(issuer, header.get("kid"))
    if key is None or key.get("alg", algorithm) != algorithm:
        raise jwt.InvalidKeyError("The issuer does not publish the key that it names")
    try:
        return jwt.decode(
            id_token,
            jwt.PyJWK(key, algorithm),
            ALGORITHMS,
            {"require": ["exp", "sub"], "verify_aud": False},
            issuer=issuer,
            leeway=LEEWAY,
        )
    except (TypeError, ValueError, OverflowError):
        raise jwt.DecodeError("Its key or its times cannot be read") from None


def _key(issuer: str, kid: str | None) -> dict[str, Any] | None:
    def among(keys: list[dict[str, Any]]) -> dict[str, Any] | None:
        signing = [key for key in keys if key.get("use", "sig") == "sig"]
        return next((key for key in signing if kid in (None, key.get("kid"))), None)

    tried_at, until, keys, fault = cache.get(_slot(issuer), (0, 0, [], ""))
    if key := among(keys):
        return key
    if time.time() - tried_at >= REST:  # the issuer may have a new key
        try:
            return among(look_up(issuer)[1])
        except ValidationError as error:
            fault = " ".join(error.messages)
            # Known keys stay, but no longer than they would have.
            left = until - time.time() if keys else REST
            cache.set(_slot(issuer), (time.time(), until, keys, fault), left)
    if fault:
        raise IssuerAway(f"The issuer's keys cannot be read. {fault}")
    return None


def _slot(issuer: str) -> str:
    return f"issuer-keys:{digest(issuer)}"
