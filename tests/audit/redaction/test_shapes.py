"""Providers' shapes. A made-up value is its prefix and a run of random characters."""

import random
import re
import string
from pathlib import Path

import pytest

from audit.redaction.redactor import Redactor
from audit.redaction.shapes import SHAPES

RUNS = {"a": string.ascii_letters + string.digits, "h": "0123456789abcdef", "U": "ABCDEFGH234567"}
SAMPLES = """
    1password-token A3-<U6>-<U11>-<U5>-<U5>-<U5>
    adobe-secret p8e-<a32>
    airtable-token pat<a14>.<h64>
    alibaba-access-key LTAI<a20>
    artifactory-token AKCp<a69> cmVmdGtu<a56>
    authress-key sc_<a8>.<a4>.acc_<a12>.<a60>
    aws-bedrock-key ABSK<a126>== bedrock-api-key-YmVk<a200>
    brevo-key xkeysib-<h64>-<a16>
    clojars-token CLOJARS_<h60>
    cloudflare-key v1.0-<h24>-<h146>
    defined-key dnkey-<U26>-<U52>
    duffel-token duffel_live_<a43>
    dynatrace-token dt0c01.<U24>.<U64>
    easypost-key EZAK<a54>
    flutterwave-key FLWSECK_TEST-<h32>-X
    fly-token fo1_<a43> fm2_<a150>=
    frameio-token fio-u-<a64>
    gitlab-token glagent-<a50> glsoat-<a20> GR1348941<a20>
    grafana-token eyJrIjoi<a90>==
    harness-token pat.<a22>.<h24>.<a20>
    heroku-token HRKU-AA<a58>
    huggingface-token api_org_<a34>
    infracost-key ico-<a32>
    intra42-secret s-s4t2ud-<h64>
    maxmind-key <a6>_<a29>_mmk
    newrelic-key NRII-<a32>
    octopus-key API-<U26>
    openshift-token sha256~<a43>
    plaid-token access-production-<h8>-<h4>-<h4>-<h4>-<h12>
    prefect-key pnu_<a36>
    readme-key rdme_<h70>
    scalingo-token tk-us-<a48>
    settlemint-token sm_pat_<a16>
    shippo-token shippo_live_<h40>
    slack-token xoxo-1-2-3-<h32>
    sonar-token squ_<h40>
    sourcegraph-token sgp_<h40> sgp_<h16>_<h40>
    stripe-key rk_prod_<a24>
    teams-webhook webhook.office.com/webhookb2/<h36>@<h36>/IncomingWebhook/<h32>/<h36>
    typeform-token tfp_<a44>_<a14>
    yandex-key AQVN<a36>
"""
CASES = [(kind, one) for kind, *some in map(str.split, SAMPLES.strip().split("\n")) for one in some]


@pytest.mark.parametrize(("kind", "template"), CASES)
def test_the_whole_of_a_shape_is_taken_out(kind, template):
    pick = random.Random(1).choices
    value = re.sub(r"<(\w)(\d+)>", lambda run: "".join(pick(RUNS[run[1]], k=int(run[2]))), template)
    assert Redactor("org").part("output", f"use {value} now") == f"use [redacted:{kind}] now"


def test_the_manual_lists_every_shape():
    manual = (Path(__file__).parents[3] / "docs" / "redaction.md").read_text()
    assert [kind for kind in SHAPES if f"`{kind}`" not in manual] == []
