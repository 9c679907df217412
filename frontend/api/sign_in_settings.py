from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from frontend.api.people import team_named
from frontend.auth.oidc import callback_url
from policies.tenants.access import require
from policies.tenants.mappings import MAX_GROUPS
from policies.tenants.models import Provider, Role
from policies.tenants.providers import provider_of, remove_provider, set_provider


class GroupMappingSerializer(Strict):
    group = serializers.CharField(max_length=200)
    team = serializers.SlugField()
    role = serializers.ChoiceField(
        [role.value for role in Role if role != Role.OWNER], default=Role.DEVELOPER.value
    )


class ProviderSerializer(Strict):
    issuer = serializers.CharField(max_length=500)
    client_id = serializers.CharField(max_length=500)
    client_secret = serializers.CharField(
        max_length=2000,
        required=False,
        write_only=True,
        help_text="Left out, the stored one stays.",
    )
    scopes = serializers.CharField(
        max_length=200, default="", allow_blank=True, help_text="Besides `openid email profile`."
    )
    groups_claim = serializers.CharField(max_length=200, default="groups")
    trust_emails = serializers.BooleanField(
        default=False, help_text="Take an address that comes with no `email_verified` claim."
    )
    groups = GroupMappingSerializer(many=True, required=False, max_length=MAX_GROUPS)  # type: ignore[call-arg]
    redirect_uri = serializers.SerializerMethodField()

    def get_redirect_uri(self, provider: Provider) -> str:
        return callback_url(provider.organization.slug)


class SignInSettings(OrgView):
    """The organization's OpenID Connect provider, for owners. 404 while there is none."""

    serializer_class = ProviderSerializer

    def get(self, request: Request, **_: str) -> Response:
        require(self.member, Role.OWNER)
        if provider := provider_of(self.member.organization):
            return Response(ProviderSerializer(provider).data)
        raise Http404

    def put(self, request: Request, **_: str) -> Response:
        require(self.member, Role.OWNER)
        given = ProviderSerializer.checked(request.data)
        given["groups"] = [
            (row["group"], team_named(self.member, row["team"], "groups"), Role(row["role"]))
            for row in given.get("groups", ())
        ]
        return Response(ProviderSerializer(set_provider(**given, actor=self.member)).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        remove_provider(actor=self.member)
        return Response(status=204)
