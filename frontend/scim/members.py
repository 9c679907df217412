"""Patches a group's members in one pass. The library goes through them all for each one named."""

import re
from itertools import groupby
from typing import Any

from scim2_models import PatchOp, PatchOperation, Resource

_ONE = re.compile(r'members\[value eq "([\w-]+)"\]', re.IGNORECASE)


def patch_group(group: Resource[Any], patch: "PatchOp[Any]") -> bool:
    """Returns whether anything changed."""
    changed = False
    for kind, together in groupby(patch.operations or (), _kind):
        run = list(together)
        if kind == "remove":
            gone, held = {id.lower() for one in run for id in _ids(one)}, group["members"] or []
            kept = [one for one in held if (one.value or "").lower() not in gone]
            group["members"], changed = kept or None, changed or len(kept) < len(held)
            continue
        if kind == "add":
            added = [member for one in run for member in one.value or ()]
            run = [run[0].model_copy(update={"value": added})]
        changed |= patch.model_copy(update={"operations": run}).patch(group)
    return changed


def _kind(operation: "PatchOperation[Any]") -> str:
    if operation.op == PatchOperation.Op.remove and _ids(operation):
        return "remove"
    return "add" if operation.op == PatchOperation.Op.add and _listed(operation) else ""


def _listed(operation: "PatchOperation[Any]") -> list[Any]:
    whole = str(operation.path).lower() == "members" and isinstance(operation.value, list)
    return list(operation.value or ()) if whole else []


def _ids(operation: "PatchOperation[Any]") -> list[str]:
    """Those that it names, in Okta's way or Entra ID's. Empty if it is written in any other."""
    if operation.value is None and (found := _ONE.fullmatch(str(operation.path))):
        return [found[1]]
    listed = _listed(operation)
    ids = [one.get("value") for one in listed if isinstance(one, dict)]
    texts = [id for id in ids if isinstance(id, str)]
    return texts if len(texts) == len(listed) else []
