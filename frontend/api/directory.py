from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from frontend.api.people import team_named
from frontend.api.sign_in_settings import GroupMappingSerializer
from policies.tenants.access import require
from policies.tenants.directory.summary import summary_for
from policies.tenants.mappings import MAX_GROUPS, set_directory_mappings
from policies.tenants.models import Role


class DirectoryGroupSerializer(Strict):
    name = serializers.CharField()
    people = serializers.IntegerField(help_text="Active or not.")


class DirectorySerializer(Strict):
    url = serializers.CharField(read_only=True, help_text="The base address of SCIM 2.0.")
    active = serializers.IntegerField(read_only=True)
    inactive = serializers.IntegerField(read_only=True)
    without_address = serializers.IntegerField(
        read_only=True, help_text="Users whose `userName` is no email address. None is a member."
    )
    unlisted = serializers.IntegerField(
        read_only=True, help_text="Members whom the directory has not written to."
    )
    groups = DirectoryGroupSerializer(many=True, read_only=True)
    mappings = GroupMappingSerializer(many=True, max_length=MAX_GROUPS)  # type: ignore[call-arg]


class Directory(OrgView):
    """What SCIM has provisioned, and the teams and roles that its groups give. For owners."""

    serializer_class = DirectorySerializer

    def get(self, request: Request, **_: str) -> Response:
        return Response(DirectorySerializer(summary_for(self.member)).data)

    def put(self, request: Request, **_: str) -> Response:
        require(self.member, Role.OWNER)
        rows = [
            (row["group"], team_named(self.member, row["team"], "mappings"), Role(row["role"]))
            for row in DirectorySerializer.checked(request.data)["mappings"]
        ]
        set_directory_mappings(rows, actor=self.member)
        return self.get(request)
