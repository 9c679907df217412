from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.generics import DestroyAPIView, ListAPIView, RetrieveDestroyAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from frontend.queries.lists import PeopleFilter
from policies.tenants import invitations
from policies.tenants.access import invitations_for, people_for
from policies.tenants.membership import remove_member, update_member
from policies.tenants.models import TEAM_ROLES, Invitation, Member, Role, Team

IN_A_TEAM = [role.value for role in TEAM_ROLES]


class PersonSerializer(serializers.Serializer[Member]):
    id = serializers.UUIDField()
    email = serializers.CharField()
    team = serializers.CharField(help_text="The team whose policy their agents follow.")
    role = serializers.ChoiceField(Role.values, help_text="Across the whole organization.")
    team_roles = serializers.SerializerMethodField()
    joined_by = serializers.ChoiceField(Member.Way.values)
    groups = serializers.ListField(
        child=serializers.CharField(), source="groups.all", help_text="Rules' `person.groups`."
    )

    @extend_schema_field(serializers.DictField(child=serializers.ChoiceField(IN_A_TEAM)))
    def get_team_roles(self, member: Member) -> dict[str, str]:
        return {grant.team.slug: grant.role for grant in member.team_roles.all()}


class StandingSerializer(Strict):
    team = serializers.SlugField(required=False)
    role = serializers.ChoiceField(Role.values, required=False)
    team_roles = serializers.DictField(
        child=serializers.ChoiceField(IN_A_TEAM, allow_null=True),
        required=False,
        help_text="By team. null takes a role away, and a team left out keeps its own.",
    )
    groups = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text="Replaces all of their groups. It needs an admin of the whole organization.",
    )


class InvitationSerializer(Strict):
    id = serializers.UUIDField(read_only=True)
    email = serializers.EmailField(max_length=254)
    team = serializers.SlugField()
    role = serializers.ChoiceField(Role.values, default=Role.DEVELOPER.value)
    org_wide = serializers.BooleanField(
        default=False, help_text="A reviewer or admin of every team, not only of this one."
    )
    inviter = serializers.CharField(read_only=True)
    mailed = serializers.BooleanField(read_only=True)
    expires_at = serializers.DateTimeField(read_only=True)


class NewInvitationSerializer(InvitationSerializer):
    link = serializers.CharField(
        read_only=True, allow_null=True, help_text="Shown only this once, and only if not mailed."
    )


def team_named(member: Member, slug: str, field: str) -> Team:
    found = slug.isascii() and slug.isprintable() and member.organization.teams.filter(slug=slug)
    if not found:
        raise serializers.ValidationError({field: [f"There is no team {slug[:50]!a}."]})
    return found[0]


class People(OrgView):
    queryset = Member.objects.none()
    serializer_class = PersonSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Member]:
        return people_for(self.member)


class PersonList(People, ListAPIView[Member]):
    """Everyone, for an admin of any team. Others see themselves."""

    filterset_class = PeopleFilter


class Me(People):
    """Whom the token acts as."""

    def get(self, request: Request, **_: str) -> Response:
        return Response(PersonSerializer(self.member).data)


class PersonDetail(People, RetrieveDestroyAPIView[Member]):
    @extend_schema(request=StandingSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        person, actor = self.get_object(), self.member
        given = StandingSerializer.checked(request.data)
        person = update_member(
            person,
            team=self.team_in(given, "team"),
            role=Role(given["role"]) if "role" in given else None,
            team_roles={
                team_named(actor, slug, "team_roles"): role and Role(role)
                for slug, role in given.get("team_roles", {}).items()
            },
            groups=given.get("groups"),
            actor=actor,
        )
        return Response(PersonSerializer(person).data)

    def perform_destroy(self, instance: Member) -> None:
        remove_member(instance, actor=self.member)


class Invitations(OrgView):
    queryset = Invitation.objects.none()
    serializer_class = InvitationSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Invitation]:
        return invitations_for(self.member)


class InvitationList(Invitations, ListAPIView[Invitation]):
    @extend_schema(responses={201: NewInvitationSerializer})
    def post(self, request: Request, **_: str) -> Response:
        given = InvitationSerializer.checked(request.data)
        invitation, link = invitations.invite(
            given["email"],
            team_named(self.member, given["team"], "team"),
            Role(given["role"]),
            org_wide=given["org_wide"],
            actor=self.member,
        )
        return Response({**InvitationSerializer(invitation).data, "link": link or None}, status=201)


class InvitationDetail(Invitations, DestroyAPIView[Invitation]):
    def perform_destroy(self, instance: Invitation) -> None:
        invitations.withdraw(instance, actor=self.member)
