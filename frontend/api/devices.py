"""What the connect script asks for. These routes belong to no organization."""

import re
from typing import cast
from urllib.parse import unquote

from allauth.core.internal.httpkit import get_client_ip
from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import AnonRateThrottle

from approvals.connect import bundle
from approvals.fleet import devices, machines
from approvals.fleet.models import DeviceCode
from frontend.api.authentication import HookToken
from frontend.api.base import ApiView, Strict
from policies.tenants.models import Scope, Team, Token
from policies.tenants.tokens import revoke_token


class DeviceCodeSerializer(Strict):
    host = serializers.CharField(max_length=80, write_only=True, help_text="The machine's name.")
    org = serializers.SlugField(
        max_length=80,
        default="",
        allow_blank=True,
        write_only=True,
        help_text="Only this organization's members can then answer it.",
    )
    device_code = serializers.CharField(read_only=True, help_text="The secret to claim it with.")
    user_code = serializers.CharField(read_only=True, help_text="For a person to enter at /device.")
    expires_in = serializers.IntegerField(read_only=True, help_text="Seconds.")
    interval = serializers.IntegerField(read_only=True, help_text="Seconds between claims.")


class ClaimSerializer(Strict):
    device_code = serializers.CharField(max_length=100, write_only=True)
    state = serializers.ChoiceField([*DeviceCode.State.values, devices.EXPIRED], read_only=True)
    token = serializers.CharField(read_only=True, help_text="Once, when approved. Else empty.")


class ConnectionSerializer(Strict):
    org = serializers.CharField(source="member.organization.slug")
    person = serializers.CharField(source="member.email")
    team = serializers.CharField(source="team.slug")
    on_error = serializers.ChoiceField(Team.OnError.values, source="team.effective_on_error")
    hold_seconds = serializers.SerializerMethodField()
    script_version = serializers.SerializerMethodField(help_text="Of the script that is served.")

    def get_script_version(self, _: Token) -> str:
        return bundle.version()

    def get_hold_seconds(self, _: Token) -> float:
        return float(settings.HOOKGATE_HOLD_SECONDS)


class SignInsBegun(AnonRateThrottle):
    rate = "120/min"  # a whole office can sit behind one address

    def get_ident(self, request: Request) -> str:
        return get_client_ip(request) or ""  # DRF's own believes any forwarded address


class DeviceCodes(ApiView):
    """Begins a sign-in, which a person approves in their browser."""

    authentication_classes = ()
    permission_classes = (AllowAny,)
    throttle_classes = (SignInsBegun,)

    @extend_schema(request=DeviceCodeSerializer, responses={201: DeviceCodeSerializer})
    def post(self, request: Request) -> Response:
        given = DeviceCodeSerializer.checked(request.data)
        code, secret = devices.begin(given["host"], given["org"], get_client_ip(request) or "")
        times = {"expires_in": devices.LIFE.seconds, "interval": devices.POLL_SECONDS}
        return Response({"device_code": secret, "user_code": str(code), **times}, status=201)


class Claim(ApiView):
    """Says how a sign-in stands, and gives its hook token once it is approved."""

    authentication_classes = ()
    permission_classes = (AllowAny,)

    @extend_schema(request=ClaimSerializer, responses=ClaimSerializer)
    def post(self, request: Request) -> Response:
        state, token = devices.claim(ClaimSerializer.checked(request.data)["device_code"])
        return Response({"state": state, "token": token})


class ConnectionView(ApiView):
    authentication_classes = (HookToken,)
    scopes = {"GET": Scope.HOOKS}

    @extend_schema(responses=ConnectionSerializer)
    def get(self, request: Request) -> Response:
        """Whose hook token this is, and what their team chose."""
        if re.fullmatch("[0-9a-f]{8}", version := request.headers.get("Hookgate-Script", "")):
            host = unquote(request.headers.get("Hookgate-Host", ""))
            machines.note_script(cast(Token, request.auth), host * host.isprintable(), version)
        return Response(ConnectionSerializer(request.auth).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Revokes the hook token that asks."""
        token = cast(Token, request.auth)
        revoke_token(token, actor=token.member)
        return Response(status=204)
