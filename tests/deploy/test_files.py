"""The files in deploy/, before their own tools. tests/faults runs their commands."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.management.commands.serve import Command
from tests.support import deployments
from tests.support.deployments import DEPLOY, ROLES

pytestmark = pytest.mark.any_backend


def accepted(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def parsed(command):
    assert command[:2] == ["hookgate", "serve"]
    return vars(Command().create_parser("hookgate", "serve").parse_args(command[2:]))


@pytest.mark.parametrize("role", ROLES)
def test_each_way_of_deploying_runs_the_same_role(role):
    ways = (deployments.in_compose, deployments.in_kubernetes, deployments.in_systemd)
    for way in ways:
        options = parsed(way(role)[0])
        assert options["role"] == [role]
        if role == "gate":
            in_container = way is not deployments.in_systemd
            assert (options["host"] == "0.0.0.0", options["port"]) == (in_container, 8000)


def test_the_image_is_not_root_and_keeps_its_journal_on_a_volume():
    parsed(json.loads(deployments.image("ENTRYPOINT")) + json.loads(deployments.image("CMD")))
    user, volume = int(deployments.image("USER").split(":")[0]), deployments.image("VOLUME")
    assert user != 0
    assert f"HOOKGATE_DATA_DIR={volume}" in deployments.image("ENV").split()
    assert deployments.compose_service("gate")["volumes"] == [f"data:{volume}"]
    gate = deployments.manifests()[0]["spec"]
    assert gate["template"]["spec"]["securityContext"]["runAsUser"] == user
    claim = {"name": gate["volumeClaimTemplates"][0]["metadata"]["name"], "mountPath": volume}
    assert claim in deployments.container("gate")["volumeMounts"]


def test_compose_accepts_its_file_and_asks_for_what_is_missing(program, tmp_path):
    folder = shutil.copytree(DEPLOY / "compose", tmp_path / "deploy/compose")
    command, options = [program("docker-compose"), "config"], {"cwd": folder, "env": {"PATH": ""}}
    (folder / ".env").write_text("DOMAIN=a.example.com\nPOSTGRES_PASSWORD=b\n")
    refused = subprocess.run(command, capture_output=True, text=True, **options)
    assert "set it in .env" in refused.stderr
    with (folder / ".env").open("a") as file:
        file.write("HOOKGATE_SECRET_KEY=c\n")
    assert "postgresql://hookgate:b@postgres" in accepted(*command, **options)


def test_the_manifests_fit_the_kubernetes_schemas(tmp_path):
    (path := tmp_path / "all.yaml").write_text(
        "\n---\n".join(map(json.dumps, deployments.manifests()))
    )
    told = accepted(Path(sys.executable).with_name("kubernetes-validate"), "--strict", path)
    assert told.count("INFO") == len(deployments.manifests())


def test_systemd_accepts_the_units(program, tmp_path):
    for unit in (DEPLOY / "systemd").iterdir():
        text = unit.read_text().replace("/opt/hookgate/bin/hookgate", sys.executable)
        (tmp_path / unit.name).write_text(text)
    units = [tmp_path / name for name in ("hookgate.target", "hookgate@gate.service")]
    assert "hookgate" not in accepted(program("systemd-analyze"), "verify", *units)


def test_the_alerts_fire_when_they_should(program):
    accepted(program("promtool"), "test", "rules", Path(__file__).with_name("alerts.yml"))
