"""The header `Hookgate-Context`."""

import json
from urllib.parse import quote, quote_plus

import pytest

from approvals.connect.context import without_credentials
from approvals.decision.machine import read_header
from audit.redaction.redactor import Redactor
from policies.engine.history import History
from policies.engine.learning import take_context
from tests.support.hooks import AWS_KEY, FORBIDDEN, bash, decision

ORIGIN = {"origin": "git@github.com:acme/shop.git"}


def header(**context):
    return {"Hookgate-Context": quote(json.dumps(context))}


def read(given):
    return read_header(quote(json.dumps(given)).encode(), Redactor("org"))


@pytest.mark.parametrize("padding", [0, 70_000], ids=["on the loop", "in the pool"])
def test_the_record_keeps_the_context_without_secrets(gate, padding):
    remotes = {"origin": "https://dev:hunter2pw@github.com/acme/shop.git"}
    sent = header(branch=f"fix/{AWS_KEY}", remotes=remotes, kube_context="é prod", other=1)
    record = gate.record(gate.post(bash("ls") | {"padding": " " * padding}, headers=sent))

    kept = record.content["context"]
    assert kept["remotes"] == {"origin": "https://github.com/acme/shop.git"}
    assert kept["kube_context"] == "é prod"
    assert kept["branch"].startswith("fix/") and AWS_KEY not in json.dumps(record.content)
    assert "faults" not in record.content


@pytest.mark.parametrize(
    "sent", ["{", "%ff%fe", "[]", "null", "%5B" * 5000, "x" * 40_000], ids=lambda text: text[:6]
)
def test_an_unreadable_header_changes_no_answer_and_is_noted(gate, sent):
    headers = {"Hookgate-Context": sent}
    assert decision(gate.post(bash(FORBIDDEN), headers=headers)) == "deny"
    response = gate.post(bash("ls"), headers=headers)

    assert response.json() == {}
    assert gate.record(response).content["faults"][0].startswith("Hookgate-Context was ignored")


@pytest.mark.parametrize("odd", [7, True, ["main"], {"a": 1}, "a\nb", "a\0b", "x" * 256])
def test_the_sound_keys_are_used_beside_an_odd_one(odd):
    context, faults = read({"branch": odd, "aws_profile": "prod\r\n", "remotes": ORIGIN | {"x": 1}})

    assert context.as_sent() == {"remotes": ORIGIN, "aws_profile": "prod"}
    assert "branch was ignored" in faults[0] and "1 of 2" in faults[1]


def test_origin_is_kept_among_too_many_remotes():
    context, faults = read({"remotes": {f"r{n}": f"/srv/{n}" for n in range(99)} | ORIGIN})

    assert len(context.remotes) == 20 and "origin" in context.remotes
    assert "20 of 100" in faults[0]


@pytest.mark.parametrize("encode", [quote, quote_plus, str])
def test_each_way_of_encoding_is_read(encode):
    sent = encode(json.dumps({"branch": "c++", "repository_root": "/my work"})).encode()

    context, _ = read_header(sent, Redactor("org"))
    assert (context.branch, context.repository_root) == ("c++", "/my work")


def test_a_later_header_changes_only_the_keys_that_it_has():
    history = History()
    first = {"branch": "main", "remotes": ORIGIN, "aws_profile": "prod", "gcp_project": "live"}
    for sent in (first, {"branch": "fix", "aws_profile": "", "gcp_project": None}):
        take_context(history, read(sent)[0], "/app")

    assert history.context.as_sent() == {"branch": "fix", "remotes": ORIGIN}


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://dev:pw@example.com/a/b.git", "https://example.com/a/b.git"),
        ("https://token@example.com:8443/a/b", "https://example.com:8443/a/b"),
        ("https://dev@corp.com:p@ss@example.com/a/b", "https://example.com/a/b"),
        ("https://dev:p/w#d@example.com/a/b", "https://example.com/a/b"),
        ("https://example.com/a/b?private_token=x", "https://example.com/a/b"),
        ("hg::https://dev:pw@example.com/a", "hg::https://example.com/a"),
        ("dev:pw@example.com:a/b", "example.com:a/b"),
        ("https://example.org/x@example.com/a/b", None),
        ("ssh://git@example.com:22/a/b", None),
        ("git@example.com:a/b.git", None),
        ("/srv/git/a@b.git", None),
        ("C:\\work\\shop", None),
    ],
)
def test_credentials_are_stripped_from_a_remote(url, kept):
    assert without_credentials(url) == (kept or url)
