"""Values that a database or `int` chokes on, in each field of each form and API operation."""

import json
import re
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from frontend.api.schema import current_schema
from tests.support.routes import CALLS, SELF_DESCRIPTIONS, operation_of

pytestmark = pytest.mark.slow

ODD = ["a\0b", "9" * 30, "²"]
ODD_JSON = ["a\0b", "\ud800", 10**30, ["a\0b"], {"a\0b": "\ud800"}]


def fields_of(world, call):
    """The names in its query and in its body."""
    if call.in_api:
        schema, operation = current_schema(), operation_of(call, world)
        query = [one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"]
        named = re.findall(r"#/components/schemas/(\w+)", json.dumps(operation.get("requestBody")))
        return query, schema["components"]["schemas"][named[0]]["properties"] if named else ()
    page = replace(call, method="GET", body={}).send(world, "owner").whole
    forms = re.findall(r"<form([^>]*)>(.*?)</form>", page, re.DOTALL)
    sent = [text for tag, text in forms if ('method="post"' in tag) == (call.method == "POST")]
    names = set(re.findall(r' name="([^"]+)"', "".join(sent)))
    names = names - {"csrfmiddlewaretoken"} | call.body.keys()
    if call.method == "POST":
        return (), sorted(names)
    return sorted(set(re.findall(r"[?;](\w+)=", page)) | names | {"before"}), ()


@pytest.mark.parametrize(
    "call", [call for call in CALLS if call.address not in SELF_DESCRIPTIONS], ids=str
)
def test_odd_text_in_a_field_is_no_server_error(world, call):
    who = {"agents": "agent", "the developer": "developer"}.get(call.audience, "owner")
    query, body = fields_of(world, call)
    if not body and call.method != "GET":
        body = ["unknown"]
    joint = "&" if "?" in call.address else "?"
    odd = [
        replace(call, address=call.address + joint + urlencode({name: value}))
        for name in query
        for value in ODD
    ] + [
        replace(call, body=call.body | {name: value})
        for name in body
        for value in (ODD_JSON if call.in_api else ODD)
    ]
    for one in [call, *odd]:
        assert one.send(world, who).status_code < 500, ascii(one)
