"""Schemathesis sends what the schema allows, and what it forbids, to every operation."""

import copy
import os

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from audit.support import outbound
from frontend.api.schema import current_schema
from tests.support.routes import CALLS, SELF_DESCRIPTIONS

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("HOOKGATE_TEST_EXAMPLES", "6"))
OPERATIONS = [call for call in CALLS if call.in_api and call.address not in SELF_DESCRIPTIONS]


@pytest.fixture(scope="module")
def schema():
    described = copy.deepcopy(current_schema())
    for operations in described["paths"].values():
        for operation in operations.values():
            operation.pop("security", None)  # or some cases would leave the token out
    loaded = schemathesis.openapi.from_dict(described)
    loaded.app = WSGIHandler()
    return loaded


@pytest.fixture(autouse=True)
def shut_in(monkeypatch):
    """No made-up address is looked up or called, and no request ends the test's transaction."""

    async def refuse(self, request):
        raise outbound.OutboundRefused("Nothing is sent in this test.")

    monkeypatch.setattr(outbound._Guard, "handle_async_request", refuse)
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_the_schema_has_every_operation(world, schema):
    found = [schema.find_operation_by_path(call.method, call.url(world)) for call in OPERATIONS]
    assert {one.label for one in found} == {one.ok().label for one in schema.get_all_operations()}


@pytest.mark.parametrize("call", OPERATIONS, ids=str)
def test_no_request_is_a_server_error_and_answers_fit_the_schema(world, schema, call):
    operation = schema.find_operation_by_path(call.method, call.url(world))
    real = {name: str(value) for name, value in resolve(call.url(world)).kwargs.items()}
    token = world.hook_token if call.audience == "agents" else world.api_tokens["owner"]
    working = call.filled(world)
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @seed(1)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.data())
    def send(case, data):
        # Real ids, and a body that works but for one field, get past the first checks.
        case.path_parameters, case.headers = real, {"Authorization": f"Bearer {token}"}
        if working and case.body and isinstance(case.body, dict) and data.draw(st.booleans()):
            field = data.draw(st.sampled_from(list(case.body)))
            case.body = working | {field: case.body[field]}
        with transaction.atomic():
            answer = case.call()
            transaction.set_rollback(True)
        assert answer.status_code != 401
        case.validate_response(answer, checks=[not_a_server_error, response_schema_conformance])

    send()
