"""Values of no known shape that a command stores as a setting, or hands to a login."""

import json

import pytest

from approvals.analysis.pipeline import analyze
from audit.findings import analyze_batch
from audit.models import Finding
from audit.redaction.redactor import Redactor, fingerprint
from audit.redaction.secrets import may_hold_secret
from tests.support.hooks import bash, post, pre

SECRET = "Zq8" + "vK2mPx7Lw"
SHELL = [
    "npm config set //registry.npmjs.org/:_authToken @@",
    "npm config set '//npm.corp.example/a/:_authToken' '@@' --global",
    'npm set --location project "//npm.corp.example/:_password" "@@"',
    "pnpm config set -g //npm.corp.example/:_auth @@",
    "yarn config set 'npmRegistries[\"//a.example\"].npmAuthToken' @@",
    "yarn config set npmAuthToken \\\n  @@",
    "aws configure set --profile prod aws_secret_access_key @@",
    "git config --global github.token @@",
    "poetry config pypi-token.pypi @@",
    "poetry config http-basic.corp me @@",
    "composer config -g github-oauth.github.com @@",
    "pulumi config set dbPassword @@ --secret",
    "dotnet user-secrets set Db:Password @@",
    "gh config set -h github.com oauth_token @@",
    "launchctl setenv API_TOKEN @@",
    "redis-cli CONFIG SET masterauth @@",
    "gh secret set DEPLOY --repo a/b --body '@@'",
    "az keyvault secret set --vault-name v --name db --value @@",
    "aws ssm put-parameter --name /app/db_password --type SecureString --value @@",
    "aws secretsmanager put-secret-value --secret-id db --secret-string @@",
    "security add-generic-password -a me -s db -w @@",
    "dotnet nuget push a.nupkg -k @@",
    *("cargo login @@", "wandb login @@", "bundle config set --global gems.example.com me:@@"),
    *("vault login @@", "ngrok config add-authtoken @@", "snyk auth @@"),
    *("gh auth login --with-token <<< @@", 'gh auth login --with-token -h a.example <<<"@@"'),
    *("docker login -u me --password-stdin a.example <<< '@@'", "sudo -S ls <<< @@"),
    *("gh auth login --with-token <<'EOF'\n@@\nEOF", "gh auth login --with-token < <(echo @@)"),
    *("printf '%s\\n' @@ | vault login -", "echo -n @@ | wrangler secret put DB"),
    *("echo @@ | gh secret set DB", "echo @@ | codex login --with-api-key"),
    "echo @@ | gcloud secrets create db --data-file=-",
    """python -c 'import os; os.putenv("API_TOKEN", "@@")'""",
]
POWERSHELL = [
    '[Environment]::SetEnvironmentVariable("NPM_TOKEN", "@@", "User")',
    "[System.Environment]::SetEnvironmentVariable( 'DEPLOY_KEY','@@' )",
    *('setx API_TOKEN "@@"', 'SETX /M "API_TOKEN" @@', "Set-Item Env:API_TOKEN -Value '@@'"),
    *("Set-Item -Path Env:API_TOKEN -Value @@", "Set-Variable -Name apiKey -Value '@@'"),
    "reg add HKCU\\Environment /v API_TOKEN /t REG_SZ /d @@",
    *("'@@' | gh auth login --with-token", "cmdkey /add:db /user:me /pass:@@"),
]
CODE = [
    *('os.Setenv("API_TOKEN", "@@")', 'env::set_var("API_TOKEN", "@@");'),
    *('props.put("db.password",\n    "@@");', "localStorage.setItem('token', '@@')"),
    *('cmd.env("GH_TOKEN", "@@")', 'req.Header.Add("X-Api-Key", "@@")'),
    *('System.put_env("SECRET_KEY_BASE", "@@")', 'set(:api_key, "@@")'),
    'run(["tool", "--password", "@@"])',
]


@pytest.mark.parametrize("template", SHELL + POWERSHELL + CODE)
def test_only_the_value_is_taken_out(template):
    redactor = Redactor("org")
    kept = redactor.part("input", {"command": template.replace("@@", SECRET)})
    assert kept == {"command": template.replace("@@", "[redacted:password]")}
    assert [note.fingerprint for note in redactor.notes] == [fingerprint("org", SECRET.encode())]


@pytest.mark.parametrize(
    "text",
    [
        *("npm config set registry https://npm.corp.example", "git config user.name dev2"),
        *("npm config set //a.example/:_authToken ${NPM_TOKEN}", "setx PATH C:\\bin2"),
        *("git config --unset github.token && ls", "git config credential.helper store"),
        *('gh auth login --with-token <<< "$TOKEN"', "gh auth login --with-token < token.txt"),
        *("gh secret set DB_PASSWORD --repo a/b", "gh secret set API_TOKEN < key.txt"),
        *(
            "cargo login --registry ours",
            "bundle config mirror.https://a.example https://b.example",
        ),
        *("vault login -method=oidc", "echo hello | grep login", "echo y | npm login"),
        *('FIELDS = ("password", "email")', 'set(["token", "name"])', "echo done | tee login.log"),
        *("vercel env add API_TOKEN production", "docker secret create db_password file.txt"),
        '[Environment]::SetEnvironmentVariable("NPM_TOKEN", $value, "User")',
    ],
)
def test_what_holds_no_value_is_kept(text):
    assert Redactor("org").part("input", text) == text


def test_arguments_given_as_a_list_are_read_as_a_command():
    argv = ["npm", "config", "set", "//a.example/:_authToken", SECRET]
    assert Redactor("org").part("input", {"argv": argv})["argv"][:-1] == argv[:-1]
    assert SECRET not in json.dumps(Redactor("org").part("input", {"argv": argv}))


def test_no_trace_answer_or_finding_keeps_the_value(gate, owner):
    calls = [bash(one.replace("@@", SECRET)) for one in SHELL]
    calls += [pre("PowerShell", {"command": one.replace("@@", SECRET)}) for one in POWERSHELL]
    calls += [post(call["tool_name"], call["tool_input"]) for call in calls]
    for call in calls:
        answer = gate.post(call)
        payload = gate.record(answer).payload
        kept = answer.text + payload.body + payload.summary + payload.paths + payload.hosts
        assert SECRET.lower() not in kept.lower(), call
    while analyze_batch(owner.organization_id, "analysis", analyze):
        pass
    assert Finding.objects.exists()
    assert SECRET not in str(list(Finding.objects.values()))


@pytest.mark.parametrize("text", ["import os.path", "see the API-docs", "ls src/login.py"])
def test_ordinary_text_is_cleared_by_the_hint(text):
    assert not may_hold_secret(text.encode())
