"""What the service says that it supports, and where it departs from the library's defaults."""

import json
from typing import Any, TypeVar

from scim2_models import (
    Attribute,
    BaseModel,
    Context,
    InvalidFilterException,
    PatchOp,
    Resource,
    ResourceType,
    ResponseParameters,
    Schema,
    ScimPolicy,
    ScimProvider,
    SearchRequest,
    ServiceProviderConfig,
)
from scim2_server.conditions import Conditions
from scim2_server.responses import ScimResponse
from scim2_server.service import ScimService
from scim2_server.utils import load_default_resource_types, load_default_schemas

from frontend.scim import dialects
from frontend.scim.members import patch_group

M = TypeVar("M", bound=BaseModel)
PAGE, FILTER_LENGTH = 1000, 2000
GROUP = "urn:ietf:params:scim:schemas:core:2.0:Group"
_CONFIG = {
    "patch": {"supported": True},
    "filter": {"supported": True, "maxResults": PAGE},
    "bulk": {"supported": False, "maxOperations": 0, "maxPayloadSize": 0},
    "changePassword": {"supported": False},
    "sort": {"supported": False},
    "etag": {"supported": False},
    "authenticationSchemes": [
        {
            "type": "oauthbearertoken",
            "name": "Bearer token",
            "description": "The token of a service account with the scim scope.",
        }
    ],
}
#: Entra ID removes members by `value`, and writes to `emails[type eq "work"]` before there is one.
_TOLERANT = ScimPolicy(
    unknown=ScimPolicy.Unknown.ignore,
    remove_value_as_filter=ScimPolicy.RemoveValue.apply,
    unmatched_path_filter=ScimPolicy.UnmatchedPathFilter.create,
)


def _parts(schema: Schema, name: str) -> list[Attribute]:
    return next(one.sub_attributes or [] for one in schema.attributes or () if one.name == name)


def _provider() -> ScimProvider:
    """From the RFC's schemas, since the library's own `User` refuses addresses in `.local`."""
    schemas = load_default_schemas()
    for part in _parts(schemas[dialects.ENTERPRISE], "manager"):
        part.required = type(part.required)(False)
    members = _parts(schemas[GROUP], "members")
    for part in members:  # groups do not nest
        if part.name == "$ref":
            part.reference_types = ["User"]
        elif part.name == "type":
            part.canonical_values = ["User"]
    config = ServiceProviderConfig.model_validate(_CONFIG)
    types = load_default_resource_types().values()
    return ScimProvider.from_discovery(schemas.values(), types, config, _TOLERANT)


class Service(ScimService):
    def decode_body(self, body: bytes, content_type: str | None) -> Any:
        return super().decode_body(body.removeprefix(b"\xef\xbb\xbf"), content_type)

    def read_body(
        self, model: type[M], body: bytes, content_type: str | None, scim_ctx: Context
    ) -> M:
        standard = json.dumps(dialects.standard_body(self.decode_body(body, content_type)))
        return super().read_body(model, standard.encode(), content_type, scim_ctx)

    def read_search(
        self, resource_types: list[ResourceType], payload: Any
    ) -> tuple[SearchRequest[Any], Any]:
        for name, text in payload.items() if isinstance(payload, dict) else ():
            if name.lower() == "filter" and isinstance(text, str):
                if len(text) > FILTER_LENGTH:
                    detail = f"A filter has {FILTER_LENGTH:,} characters at most."
                    raise InvalidFilterException(detail=detail)
                payload[name] = dialects.standard_filter(text)
        return super().read_search(resource_types, payload)

    def apply_replacement(
        self, current: Resource[Any], replacement: Resource[Any], conditions: Conditions
    ) -> Resource[Any] | None:
        if getattr(replacement, "active", False) is None:
            replacement["active"] = current["active"]
        return super().apply_replacement(current, replacement, conditions)

    def apply_patch(
        self, current: Resource[Any], patch_op: "PatchOp[Any]", conditions: Conditions
    ) -> Resource[Any] | None:
        if self.get_resource_type_of(current).name != "Group":
            return super().apply_patch(current, patch_op, conditions)
        self.check_preconditions(current, "PATCH", conditions)
        return current if patch_group(current, patch_op) else None

    def patch_response(
        self, base_url: str, resource: Resource[Any], response_parameters: ResponseParameters[Any]
    ) -> ScimResponse:
        """A user comes back whole. A group, which can be large, gets the library's 204."""
        if self.get_resource_type_of(resource).name == "User":
            return self.replacement_response(base_url, resource, response_parameters)
        return super().patch_response(base_url, resource, response_parameters)


SERVICE = Service(_provider())
