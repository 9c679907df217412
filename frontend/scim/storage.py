"""One organization's directory, as the library's storage."""

from typing import Any

from scim2_models import (
    NotFoundException,
    Resource,
    ResourceType,
    ResponseParameters,
    SearchRequest,
)
from scim2_models.path.expressions import CompareOperator, Comparison, LogicalExpr, LogicalOperator
from scim2_server.storage import ScimStorage, SearchPage

from frontend.scim.resources import Groups, Users, Wanted
from frontend.scim.service import SERVICE
from policies.tenants.models import Member


class Directory(ScimStorage):
    """Writes come under the organization's lock, so no version needs checking."""

    def __init__(self, actor: Member) -> None:
        self._kinds: dict[str | None, Users | Groups] = {
            "User": Users(actor),
            "Group": Groups(actor),
        }

    def get(
        self,
        resource_type: ResourceType,
        resource_id: str,
        *,
        response_parameters: ResponseParameters[Any] | None = None,
    ) -> Resource[Any]:
        return self._resources(resource_type, [self._row(resource_type, resource_id)])[0]

    def search(
        self,
        resource_types: list[ResourceType],
        search_request: SearchRequest[Any],
        *,
        position: Any = None,
    ) -> SearchPage:
        """The database narrows the search where it can, and the library's filter decides."""
        chosen, start = search_request.filter, search_request.start_index_0 or 0
        size, page = search_request.count or 0, SearchPage(0, [])
        total = 0
        for kind in resource_types:
            rows = self._kinds[kind.name].rows(_equalities(chosen.ast) if chosen else {})
            first = max(start - total, 0)
            here = slice(first, first + size - len(page.resources))
            if chosen:
                found = [one for one in self._resources(kind, rows) if chosen.match(one)]
                page.resources += found[here]
            else:
                page.resources += self._resources(kind, rows[here])
            total += len(found if chosen else rows)
        page.total = total
        return page

    def create(self, resource_type: ResourceType, resource: Resource[Any]) -> Resource[Any]:
        row = self._kinds[resource_type.name].save(None, _attributes(resource))
        return self._resources(resource_type, [row])[0]

    def update(
        self,
        resource_type: ResourceType,
        resource: Resource[Any],
        *,
        expected_version: str | None = None,
    ) -> Resource[Any]:
        row = self._row(resource_type, resource.id or "")
        self._kinds[resource_type.name].save(row, _attributes(resource))
        return self._resources(resource_type, [row])[0]

    def delete(
        self, resource_type: ResourceType, resource_id: str, *, expected_version: str | None = None
    ) -> None:
        self._kinds[resource_type.name].delete(self._row(resource_type, resource_id))

    def _row(self, kind: ResourceType, id: str) -> Any:
        for row in self._kinds[kind.name].rows({"id": id}):
            return row
        raise NotFoundException(detail=f"There is no such {str(kind.name).lower()}.")

    def _resources(self, kind: ResourceType, rows: list[Any]) -> list[Resource[Any]]:
        model = SERVICE.get_model(kind)
        return [model.model_validate(one) for one in self._kinds[kind.name].described(rows)]


def _attributes(resource: Resource[Any]) -> dict[str, Any]:
    """What is the client's to say. A password is never kept."""
    said = resource.model_dump(scim_ctx=None, mode="json", by_alias=True, exclude_none=True)
    ours = ("schemas", "id", "meta", "groups", "password")
    return {name: value for name, value in said.items() if name not in ours}


def _equalities(node: object) -> Wanted:
    """The values that every match must have, by attribute in lower case."""
    if isinstance(node, LogicalExpr) and node.op == LogicalOperator.and_:
        return {name: value for term in node.terms for name, value in _equalities(term).items()}
    if isinstance(node, Comparison) and node.op == CompareOperator.eq:
        path, value = node.attr_path, node.value
        if isinstance(value, str) and value.isprintable() and not path.sub_attr:
            return {path.attr.lower(): value}
    return {}
