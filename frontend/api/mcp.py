from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import DestroyAPIView, ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.mcp import servers
from approvals.mcp.models import McpServer
from frontend.api.base import OrgView, Strict


class McpServerSerializer(serializers.ModelSerializer[McpServer]):
    state = serializers.ChoiceField(McpServer.State.choices, source="known_state")
    standing = serializers.CharField(
        help_text="`not checked`, `healthy` or `unhealthy`; after a 4xx answer, for which `state`"
        " is `unknown`, `needs sign-in`, `not found` or `refusing`; or only `reachable`."
    )

    class Meta:
        model = McpServer
        fields = (
            *("id", "name", "origin", "restart_origin", "state", "last_error"),
            *("attempts", "failed_at", "checked_at", "next_retry_at", "standing"),
        )


class McpAccessSerializer(Strict):
    """Stored encrypted, and never given back."""

    url = serializers.CharField(max_length=2000)
    headers = serializers.DictField(child=serializers.CharField(), required=False)
    restart_url = serializers.CharField(max_length=2000, required=False, allow_blank=True)
    restart_secret = serializers.CharField(max_length=200, required=False, allow_blank=True)


class NewMcpServerSerializer(McpAccessSerializer):
    name = serializers.CharField(max_length=100)


class Servers(OrgView):
    queryset = McpServer.objects.none()
    serializer_class = McpServerSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[McpServer]:
        return servers.servers_for(self.member)


class ServerList(Servers, ListAPIView[McpServer]):
    @extend_schema(request=NewMcpServerSerializer, responses={201: McpServerSerializer})
    def post(self, request: Request, **_: str) -> Response:
        wanted = NewMcpServerSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        access = dict(wanted.validated_data)
        server = servers.register_server(access.pop("name"), access, actor=self.member)
        return Response(McpServerSerializer(server).data, status=201)


class ServerDetail(Servers, RetrieveAPIView[McpServer], DestroyAPIView[McpServer]):
    @extend_schema(request=McpAccessSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        server, wanted = self.get_object(), McpAccessSerializer(data=request.data, partial=True)
        wanted.is_valid(raise_exception=True)
        server = servers.change_server(server, wanted.validated_data, actor=self.member)
        return Response(McpServerSerializer(server).data)

    def perform_destroy(self, instance: McpServer) -> None:
        servers.remove_server(instance, actor=self.member)


class Reconnect(Servers):
    @extend_schema(request=None, responses={202: McpServerSerializer})
    def post(self, request: Request, **_: str) -> Response:
        server = servers.reconnect_now(self.get_object(), actor=self.member)
        return Response(McpServerSerializer(server).data, status=202)
