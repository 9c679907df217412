import pytest
from django.db import OperationalError
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from frontend.api.schema import current_schema

TEAMS = "/api/v1/orgs/acme/teams"


def operations():
    return [one for methods in current_schema()["paths"].values() for one in methods.values()]


def test_the_schema_is_valid_made_without_a_warning_and_names_the_errors(client, capsys):
    GENERATOR_STATS.reset()
    current_schema.cache_clear()
    schema = client.get("/api/v1/schema").json()
    assert capsys.readouterr().err == ""
    validate_schema(schema)
    assert set(schema["paths"]["/api/v1/orgs/{org}/teams/{team}"]) == {"get", "patch"}
    for operation in operations():
        form = operation["responses"]["404"]["content"]["application/json"]
        assert form["schema"] == {"$ref": "#/components/schemas/Error"}


def test_the_reference_shows_every_operation_with_no_script(client, owner):
    page = client.get("/api/v1/reference").text
    assert [one for one in operations() if f'id="{one["operationId"]}"' not in page] == []
    assert "results[].sets[].workspace_glob" in page
    assert "<script" not in page and "style=" not in page
    client.force_login(owner.user)
    assert "/api/v1/orgs/acme/" in client.get("/orgs/acme/api-reference").text


def test_every_failure_has_the_one_shape(owner, api_as, client, settings):
    api, json = api_as(owner), {"content_type": "application/json"}
    settings.ALLOWED_HOSTS = ["testserver"]
    settings.DATA_UPLOAD_MAX_NUMBER_FIELDS = 2
    for response, status, code in (
        (api.get("/api"), 404, "not_found"),
        (api.post("/api/v2/teams"), 404, "not_found"),
        (api.get(f"{TEAMS}/absent/more/"), 404, "not_found"),
        (api.get(f"{TEAMS}/a%00"), 404, "not_found"),
        (api.get(f"{TEAMS}/absent"), 404, "not_found"),
        (client.get(TEAMS), 401, "not_authenticated"),
        (api.delete(TEAMS), 405, "method_not_allowed"),
        (api.post("/api/v1/schema"), 405, "method_not_allowed"),
        (api.get(TEAMS, headers={"Accept": "text/csv"}), 406, "not_acceptable"),
        (api.post(TEAMS, "a", content_type="text/plain"), 415, "unsupported_media_type"),
        (api.post(TEAMS, "{", **json), 400, "parse_error"),
        (api.post(TEAMS, "{}", **json), 400, "invalid"),
        (api.get(f"{TEAMS}?a=1&b=2&c=3"), 400, "bad_request"),
    ):
        body = response.json()
        assert (response.status_code, body["error"]) == (status, code)
        assert body.keys() - {"fields"} == {"error", "detail"}


@pytest.mark.parametrize(
    ("fault", "status", "code"),
    [(OperationalError, 503, "unavailable"), (KeyError, 500, "internal_server_error")],
)
def test_a_fault_has_that_shape_and_tells_nothing(owner, api_as, monkeypatch, fault, status, code):
    def fail(member):
        raise fault("private words")

    monkeypatch.setattr("frontend.api.teams.teams_in_full", fail)
    api = api_as(owner)
    api.raise_request_exception = False
    response = api.get(TEAMS)
    assert (response.status_code, response.json()["error"]) == (status, code)
    assert "private" not in response.text
