"""Takes a request from Django to the library, and its answer or refusal back."""

import json
import logging

from django.core.exceptions import PermissionDenied, RequestDataTooBig, ValidationError
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from scim2_models import (
    ForbiddenException,
    InvalidSyntaxException,
    InvalidValueException,
    NotFoundException,
    PayloadTooLargeException,
    SCIMException,
    UnauthorizedException,
    UniquenessException,
)
from scim2_server.handler import ScimHandler
from scim2_server.requests import ScimRequest
from scim2_server.responses import ScimResponse

from approvals.health import database
from frontend.api.authentication import ApiToken
from frontend.scim.service import SERVICE
from frontend.scim.storage import Directory
from policies.tenants.access import reloaded, require_unfrozen
from policies.tenants.directory.people import TAKEN, scim_url
from policies.tenants.models import Member, Scope
from policies.tenants.service_accounts import require_scope

log = logging.getLogger(__name__)


class Unavailable(SCIMException):
    status = 503


def answer(request: HttpRequest, org: str, path: str) -> HttpResponse:
    try:
        reply = _handled(request, _caller(request, org), path)
    except Exception as error:
        reply = SERVICE.error_response(_refusal(error))
    body = "" if reply.body is None else json.dumps(reply.body)
    return HttpResponse(body, status=reply.status, headers=reply.headers)


def _caller(request: HttpRequest, org: str) -> Member:
    found = ApiToken().authenticate(Request(request))
    if found is None:
        raise AuthenticationFailed("Send a service account's token as a bearer token.")
    member: Member = found[1].member
    if member.organization.slug != org.lower():
        raise NotFoundException(detail="Not found.")
    if not member.is_service:
        raise PermissionDenied("This needs a service account with the scim scope.")
    require_scope(member, Scope.SCIM)
    return member


def _handled(request: HttpRequest, actor: Member, path: str) -> ScimResponse:
    method, path = request.method or "", "/" + path.strip("/")
    query = {name: request.GET.get(name, "") for name in request.GET}
    url = scim_url(actor.organization)
    asked = ScimRequest(method, url, path, query, dict(request.headers), request.body)
    handler = ScimHandler(SERVICE, Directory(actor))
    if method == "GET" or path.endswith("/.search"):
        return handler.handle(asked)
    with transaction.atomic():
        actor.organization.lock()
        require_unfrozen(reloaded(actor))
        return handler.handle(asked)


def _refusal(error: Exception) -> SCIMException:
    """The error in SCIM's terms. One that is our own fault is raised again."""
    match error:
        case SCIMException():
            return error
        case AuthenticationFailed():
            return UnauthorizedException(detail=str(error.detail))
        case PermissionDenied():
            return ForbiddenException(detail=str(error))
        case ValidationError():
            taken = getattr(error, "code", "") == TAKEN
            kind = UniquenessException if taken else InvalidValueException
            return kind(detail=" ".join(error.messages))
        case IntegrityError():
            return UniquenessException(detail="Another request took that name just now.")
        case RecursionError():
            return InvalidSyntaxException(detail="The request is nested too deeply.")
        case RequestDataTooBig():
            return PayloadTooLargeException(detail="The request is too large.")
    if detail := database.diagnose(error):
        log.error("A SCIM request could not use the database: %s", error)
        return Unavailable(detail=detail)
    raise error
