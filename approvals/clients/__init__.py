"""One module for each agent, whose `CLIENT` reads its requests and writes answers that it obeys."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from approvals.clients.client import Client as Client
from approvals.connect.agents import AGENTS


def load_clients() -> dict[str, Client]:
    return {name: import_module(f"{__name__}.{name}").CLIENT for name in (*AGENTS, "generic")}


CLIENTS = load_clients()


def sender(route: Client, body: Mapping[str, Any]) -> Client:
    """The client that sent a body, which needs its own kind of answer whichever route it took.

    Only top-level keys count, since the model writes what is below them.
    """
    if route.exclusive_route:
        return route
    likely = route
    for client in CLIENTS.values():
        if client.marker in body:
            return client
        if client.recognises and likely is route and client.recognises(body):
            likely = client
    return likely if route.shared_route else route
