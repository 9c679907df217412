from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from audit.lookup import Sighting
from frontend.api.base import OrgView, Strict
from frontend.queries.secrets import Answer, look_up, require_reader


class LookupSerializer(Strict):
    secret = serializers.CharField(
        required=False, allow_blank=True, help_text="The value. It is never stored or logged."
    )
    fingerprint = serializers.CharField(
        required=False, allow_blank=True, help_text="As a record or a finding has it, or a mask."
    )
    after = serializers.UUIDField(required=False, help_text="The last answer's `next`.")

    def to_internal_value(self, data: Any) -> Any:
        # An unknown field is not named: it may be the secret.
        if isinstance(data, dict) and data.keys() - self.fields.keys():
            problem = f"Unknown field. The fields are: {', '.join(self.fields)}."
            raise serializers.ValidationError({"non_field_errors": [problem]})
        return super().to_internal_value(data)


class PromptBeforeSerializer(serializers.Serializer[Sighting]):
    id = serializers.UUIDField(source="prompt.id")
    at = serializers.DateTimeField(source="prompt.at")
    text = serializers.CharField(source="prompt_text", help_text="Empty if it is not stored.")

    def get_attribute(self, instance: Sighting) -> Sighting | None:
        return instance if instance.prompt else None


def _column(name: str) -> serializers.CharField:
    return serializers.CharField(source=f"record.{name}")


class SightingSerializer(serializers.Serializer[Sighting]):
    id = serializers.UUIDField(source="record.id", help_text="The decision's.")
    at = serializers.DateTimeField(source="record.at")
    event, tool, session = _column("event"), _column("tool"), _column("session")
    team, person, service = _column("team"), _column("person"), _column("service")
    client, host = _column("client"), _column("host")
    verdict, answer, rule = _column("verdict"), _column("answer"), _column("rule")
    summary = serializers.CharField()
    secrets = serializers.ListField(
        source="notes",
        child=serializers.DictField(),
        help_text="Its notes of this secret. Empty if redaction missed the value.",
    )
    first_in_session = serializers.BooleanField()
    prompt = PromptBeforeSerializer(allow_null=True, help_text="Before a session's first sighting.")
    masked = serializers.BooleanField(
        allow_null=True, help_text="Null unless it was in a result whose payload is kept."
    )
    sent_to = serializers.ListField(child=serializers.CharField())
    stopped = serializers.BooleanField()


class LookupAnswerSerializer(serializers.Serializer[Answer]):
    results = SightingSerializer(source="sightings", many=True)
    fingerprints = serializers.ListField(child=serializers.CharField())
    next = serializers.UUIDField(allow_null=True)
    notices = serializers.ListField(child=serializers.CharField())


class SecretLookup(OrgView):
    serializer_class = LookupSerializer

    @extend_schema(responses=LookupAnswerSerializer)
    def post(self, request: Request, org: str) -> Response:
        """The records that held a secret, oldest first. The look-up is recorded."""
        require_reader(self.member)
        given = LookupSerializer.checked(request.data)
        secret, named = given.get("secret", ""), given.get("fingerprint", "")
        answer = look_up(self.member, secret, named, given.get("after"))
        return Response(LookupAnswerSerializer(answer).data)
