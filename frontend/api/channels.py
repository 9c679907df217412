from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveDestroyAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.holds.access import channels_for
from approvals.holds.models import Channel, Topic
from approvals.holds.notifications import channels, subscriptions
from audit.models import Finding
from frontend.api.actions import Action
from frontend.api.base import OrgView, Strict


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    team = serializers.CharField(allow_null=True)
    topics = serializers.ListField(child=serializers.ChoiceField(Topic.values))
    min_severity = serializers.ChoiceField(Finding.Severity.values)
    rules = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Channel
        fields = (
            *("id", "kind", "label", "team", "last_sent_at", "last_error", "name"),
            *subscriptions.FIELDS,
        )


class AddedChannelSerializer(ChannelSerializer):
    secret = serializers.CharField(help_text="Signs a webhook. Shown only this once.")

    class Meta:
        model = Channel
        fields = (*ChannelSerializer.Meta.fields, "secret")


class SubscriptionSerializer(Strict):
    topics = serializers.ListField(
        child=serializers.ChoiceField(Topic.values),
        required=False,
        allow_empty=False,
        help_text="By default approval, exception and report.",
    )
    min_severity = serializers.ChoiceField(
        Finding.Severity.values, required=False, help_text="Of findings. By default low."
    )
    rules = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text="Rule ids, in which * is any text. By default, all.",
    )


class NewChannelSerializer(SubscriptionSerializer):
    kind = serializers.ChoiceField(Channel.Kind.choices)
    target = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=2000,
        help_text="A URL, a Slack channel's ID for the Slack app, or an email address."
        " With none, email goes to whoever can decide.",
    )
    team = serializers.CharField(required=False, allow_null=True, help_text="By default, all.")
    name = serializers.CharField(default="", allow_blank=True, max_length=channels.NAME_LIMIT)


class ChannelChangeSerializer(SubscriptionSerializer):
    name = serializers.CharField(required=False, allow_blank=True, max_length=channels.NAME_LIMIT)


class Channels(OrgView):
    queryset = Channel.objects.none()
    serializer_class = ChannelSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Channel]:
        return channels_for(self.member)


class ChannelList(Channels, ListAPIView[Channel]):
    @extend_schema(request=NewChannelSerializer, responses={201: AddedChannelSerializer})
    def post(self, request: Request, **_: str) -> Response:
        given = NewChannelSerializer.checked(request.data)
        given["team"] = self.team_in(given, "team")
        channel, secret = channels.add_channel(**given, actor=self.member)
        return Response({**ChannelSerializer(channel).data, "secret": secret}, status=201)


class ChannelDetail(Channels, RetrieveDestroyAPIView[Channel]):
    @extend_schema(request=ChannelChangeSerializer, responses=ChannelSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        channel, given = self.get_object(), ChannelChangeSerializer.checked(request.data)
        name = given.pop("name", None)
        with transaction.atomic():
            channels.subscribe(channel, **given, actor=self.member)
            if name is not None:
                channels.rename_channel(channel, name, actor=self.member)
        return Response(ChannelSerializer(channel).data)

    def perform_destroy(self, instance: Channel) -> None:
        channels.remove_channel(instance, actor=self.member)


@extend_schema(request=None)
class TryChannel(Channels, Action):
    body = Strict

    def act(self, found: Channel, **given: Any) -> None:
        channels.try_channel(found, actor=self.member)
