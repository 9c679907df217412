"""No route ignores a parameter, or a value that it cannot use."""

import gzip
import html
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from frontend.api.schema import current_schema
from tests.support.routes import CALLS, SELF_DESCRIPTIONS, operation_of

RELEASES = Path(__file__).parents[2] / "data" / "releases"
API = [call for call in CALLS if call.in_api and call.address not in SELF_DESCRIPTIONS]
PAGES = [call for call in CALLS if call.method == "GET" and call.address.startswith("/orgs/")]
#: The page of one thing is not a list. Links to it pass through mail and chat, which add to them.
LISTS = [call for call in PAGES if not re.search(r"/\$(?!replay|org)\w+$", call.address)]


def asking(world, call, query):
    who = {"agents": "agent", "the developer": "developer"}.get(call.audience, "owner")
    joint = "&" if "?" in call.address else "?"
    return replace(call, address=call.address + joint + query).send(world, who)


def query_of(operation):
    return [one for one in operation.get("parameters", ()) if one["in"] == "query"]


def test_an_unknown_parameter_is_refused_by_name(world):
    for call in (*API, *LISTS):
        answer = asking(world, call, "persn=dev")
        assert answer.status_code == 400 and "persn" in answer.whole, call


def test_each_parameter_in_the_schema_is_taken_and_its_value_checked(world):
    for call in API:
        for parameter in query_of(operation_of(call, world)):
            name, schema = parameter["name"], parameter["schema"]
            answer = asking(world, call, f"{name}=nonsense")
            assert "no such parameter" not in answer.whole, (call, name)
            if schema.get("type", "string") != "string" or schema.keys() & {"enum", "format"}:
                assert answer.status_code == 400 and name in answer.json()["fields"], (call, name)


def test_each_released_parameter_is_still_in_the_schema():
    for file in RELEASES.glob("*/openapi.json.gz"):
        for path, operations in json.loads(gzip.decompress(file.read_bytes()))["paths"].items():
            for method, operation in operations.items():
                now = {one["name"] for one in query_of(current_schema()["paths"][path][method])}
                assert {one["name"] for one in query_of(operation)} <= now, path


def test_a_page_checks_each_value_that_it_takes(world):
    free = {"q", "team", "person", "session", "event", "client", "tool", "rule", "held_by", "path"}
    free |= {"host", "repo", "branch", "name", "scope", "target", "reason"}
    checked = 0
    for call in LISTS:
        (taken,) = re.findall(r"takes ([\w, ]+)", asking(world, call, "persn=dev").whole)
        for name in set(taken.split(", ")) - free - {"none"}:
            answer, checked = asking(world, call, f"{name}=nonsense"), checked + 1
            assert answer.status_code == 400 and f"{name}: " in answer.whole, (call, name)
    assert checked > 50


def test_the_pages_link_only_to_parameters_that_are_taken(world):
    browser, links = world.browser("owner"), set()
    for call in PAGES:
        here = call.url(world).partition("?")[0]
        for link in re.findall(
            r'(?:href|hx-get)="([^"]*\?[^"#]*)', call.send(world, "owner").whole
        ):
            links.add(html.unescape(here + link if link[0] == "?" else link))
    followed = [link for link in links if link.startswith("/orgs/")]
    assert len(followed) > 30
    assert [link for link in followed if browser.get(link).status_code >= 400] == []


@pytest.mark.parametrize("route", ["decisions", "decisions/export.csv", "findings", "approvals"])
def test_a_second_value_is_not_dropped(world, route):
    for client, root in ((world.api("owner"), "/api/v1"), (world.browser("owner"), "")):
        answer = client.get(f"{root}/orgs/acme/{route}?team=web&team=ops")
        assert answer.status_code == 400 and "team: Give it only once" in answer.text


@pytest.mark.parametrize("route", ["findings", "approvals", "exceptions", "reports", "reviews"])
def test_each_list_is_narrowed_by_time_team_and_person(world, route):
    def found(query):
        rows = world.api("owner").get(f"/api/v1/orgs/acme/{route}?{query}").json()["results"]
        page = world.browser("owner").get(f"/orgs/acme/{route}?{query}")
        assert bool(rows) == ("Nothing matches" not in page.text), query
        return len(rows)

    for query in ("since=2001-01-01", "until=8000-01-01", "team=WEB", "person=Develop"):
        assert found(query) == found("") > 0
    for query in ("since=8000-01-01", "until=2001-01-01", "team=ops", "person=eloper@example.com"):
        assert found(query) == 0
