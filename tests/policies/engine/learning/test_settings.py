"""Files of settings give a target to the tools that read them. Nothing here is ever run."""

import json

import pytest

from policies.engine.rules import TeamSettings, compile_policy
from policies.engine.verdicts import NoteKind
from policies.packs import builtin_sets
from tests.support.sessions import PROJECT, Played

STANDARD = compile_policy(builtin_sets(), [], TeamSettings())
PRODUCTION, LOCAL, UNKNOWN = "production", "local", "unknown"
RESET, PURGE = "npx prisma migrate reset --force", "zorpctl queues purge jobs"
PROD = "DATABASE_URL=postgres://app:hunter2@db.prod.example.com/shop\nAPI_KEY=hunter2\n"
OWN = 'export DATABASE_URL="postgres://app:hunter2@localhost:5432/shop"\n'
RAILS = """\
default: &default
  adapter: postgresql
development:
  <<: *default
  host: {}
  password: hunter2
test:
  host: {}
production:
  host: db.prod.example.com
"""
ZORP = "targets:\n  a:\n    url: https://zorp.prod.example.com\n  b:\n    url: http://localhost:1\n"
KUBE = """\
clusters:
- cluster:
    server: https://api.prod.example.com
  name: one
- cluster:
    server: https://127.0.0.1:6443
  name: two
contexts:
- context:
    cluster: one
  name: a
- context:
    cluster: two
  name: b
current-context: {}
"""
FIREBASE = json.dumps({"projects": {"default": "shop-prod", "mine": "shop-sandbox"}})
WIPE = "firebase firestore:delete --all-collections"
KNEX = """module.exports = {
  development: { client: 'pg', connection: { host: 'localhost', password: 'hunter2' } },
  production: { connection: 'postgres://db.prod.example.com/shop' },
};
"""
SQITCH = '[engine "pg"]\n\ttarget = main\n[target "main"]\n\turi = db:pg://{}/shop\n'


def target(session, command):
    verdict = session.ask(command)
    assert all(note.kind is NoteKind.REMARK for note in verdict.notes)
    return verdict.actions[-1].target


@pytest.mark.parametrize(
    ("name", "text", "command", "expected"),
    [
        (".env", PROD, RESET, PRODUCTION),
        (".env", OWN, RESET, LOCAL),
        (".env", f"# {PROD}{OWN}SENTRY_ENV=production\n", RESET, LOCAL),
        (".env", f"APP_ENV=local\n{PROD}", "php artisan migrate:fresh", PRODUCTION),
        (".env", "DB_HOST=orders\nDB_DATABASE=shop_test\n", "php artisan migrate:fresh", UNKNOWN),
        (".env", PROD, f"DATABASE_URL=postgres://localhost/a {RESET}", LOCAL),
        (".env", PROD, "psql $DATABASE_URL -c 'drop table a'", PRODUCTION),
        (".env", OWN, "source .env && psql $DATABASE_URL -c 'drop table a'", LOCAL),
        (".env", PROD, "kubectl delete ns a", UNKNOWN),
        (".env", OWN, "aws s3 rb s3://a", UNKNOWN),
        (".env", "ZORP_URL=https://zorp.prod.example.com", PURGE, PRODUCTION),
        (".env.example", PROD, RESET, UNKNOWN),
        (".env.other", PROD, RESET, UNKNOWN),
        (".env.other", PROD, f"dotenv -e .env.other -- {RESET}", PRODUCTION),
        (".env.other", PROD, f"cp .env.other .env && {RESET}", PRODUCTION),
        (".env.other", PROD, f"export $(cat .env.other | xargs) && {RESET}", PRODUCTION),
        ("config/database.yml", RAILS.format("localhost", "a"), "rails db:drop", LOCAL),
        ("config/database.yml", RAILS.format("prod-db", "a"), "rails db:drop", PRODUCTION),
        (
            "config/database.yml",
            RAILS.format("localhost", "prod-db"),
            "RAILS_ENV=test rails db:drop",
            PRODUCTION,
        ),
        (
            "config/database.yml",
            RAILS.format("localhost", "a"),
            "RAILS_ENV=staging rails db:drop",
            UNKNOWN,
        ),
        ("knexfile.js", KNEX, "npx knex migrate:rollback --all", LOCAL),
        (".zorpctl.yaml", ZORP, PURGE, UNKNOWN),
        (".zorpctl.yaml", f"current: a\n{ZORP}", PURGE, PRODUCTION),
        (".zorpctl.yaml", f"current: b\n{ZORP}", PURGE, LOCAL),
        (".zorpctl.yaml", f"current: b\n{ZORP}", f"{PURGE} --target a", PRODUCTION),
        (".zorpctl.yaml", f"current: b\n{ZORP}", f"{PURGE} --target c", UNKNOWN),
        (".zorpctl.yaml", f"current: b\n{ZORP}", f"zorpctl use a && {PURGE}", PRODUCTION),
        (".zorpctl.yaml", f"current: a\n{ZORP}", "blipctl queues purge jobs", UNKNOWN),
        ("other.yaml", f"current: a\n{ZORP}", f"{PURGE} --config other.yaml", PRODUCTION),
        ("../.config/zorp/config.toml", 'url = "http://localhost:1"', PURGE, LOCAL),
        ("../.kube/config", KUBE.format("a"), "kubectl delete ns a", PRODUCTION),
        ("../.kube/config", KUBE.format("b"), "kubectl delete ns a", LOCAL),
        (".firebaserc", FIREBASE, WIPE, PRODUCTION),
        (".firebaserc", FIREBASE, f"{WIPE} --project mine", LOCAL),
        ("fly.toml", "app = 'shop-prod'\n", "fly volumes destroy a", PRODUCTION),
        ("fly.toml", "app = 'shop-prod'\n", "fly volumes destroy a --app other", UNKNOWN),
        (
            "fly.toml",
            "app = 'shop'\n[env]\nDB_URL = 'pg://localhost/a'",
            "fly volumes destroy a",
            UNKNOWN,
        ),
        ("fly.other.toml", "app = 'shop-prod'\n", "fly volumes destroy a", UNKNOWN),
        (
            "supabase/config.toml",
            '[studio]\napi_url = "http://127.0.0.1"',
            "supabase db reset --linked",
            UNKNOWN,
        ),
        (
            "wrangler.toml",
            'name = "shop"\n[env.production]\nname = "shop-prod"',
            "wrangler delete",
            UNKNOWN,
        ),
        ("terraform.tfvars", 'environment = "production"', "terraform destroy", PRODUCTION),
        (
            "eu.tfvars",
            'environment = "production"',
            "terraform destroy -var-file=eu.tfvars",
            PRODUCTION,
        ),
        ("flyway.conf", "flyway.url=jdbc:postgresql://localhost/a", "flyway clean", LOCAL),
        (
            "liquibase.properties",
            "url: jdbc:oracle:thin:a/hunter2@ora-prod:1521/A",
            "liquibase drop-all",
            PRODUCTION,
        ),
        ("liquibase.properties", "url: jdbc:h2:mem:unit", "liquibase drop-all", LOCAL),
        (
            "alembic.ini",
            "[alembic]\nsqlalchemy.url = sqlite:///./a.db",
            "alembic downgrade base",
            LOCAL,
        ),
        ("sqitch.conf", SQITCH.format("db.prod.example.com"), "sqitch revert -y", PRODUCTION),
        ("sqitch.conf", SQITCH.format("localhost"), "sqitch revert -y", LOCAL),
        ("a.yaml", "metadata:\n  namespace: production", "kubectl delete -f a.yaml", PRODUCTION),
        ("a.yaml", "spec:\n  url: http://localhost:1", "kubectl delete -f a.yaml", UNKNOWN),
    ],
)
def test_a_file_counts_for_the_tools_that_read_it(name, text, command, expected):
    path = f"{PROJECT}/{name}"
    for session in (
        Played(STANDARD).read(path, text),
        Played(STANDARD).wrote(path, "\ufeff" + text.replace("\n", "\r\n")),
        Played(STANDARD).ran(f"cat {name}", text),
    ):
        assert target(session, command) == expected
        assert "hunter2" not in repr(session.history)
    assert target(Played(STANDARD), f"cat > {name} <<'EOF'\n{text}\nEOF\n{command}") == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("cp .env.production .env", PRODUCTION),
        ("ln -sf .env.production .env", PRODUCTION),
        ("echo DATABASE_URL=postgres://db.prod.example.com/a >> .env", PRODUCTION),
        ("sed -i s/localhost/db.prod.example.com/ .env", PRODUCTION),
        ("echo DEBUG=1 >> .env", LOCAL),
        ("zorpctl env pull > .env", UNKNOWN),
        ("rm .env", UNKNOWN),
        ("source .env.production", PRODUCTION),
    ],
)
def test_a_change_to_the_file_is_followed_or_makes_it_unknown(step, expected):
    assert target(Played(STANDARD).read(f"{PROJECT}/.env", OWN).ran(step), RESET) == expected


def test_edits():
    path = f"{PROJECT}/.zorpctl.yaml"
    session = Played(STANDARD).read(path, f"current: a\n{ZORP}")
    assert target(session.edited(path, "current: a", "current: b"), PURGE) == LOCAL
    session.edited(path, "localhost:1", "other.prod.example.com")
    assert target(session, PURGE) == PRODUCTION


def test_a_file_never_loosens_what_the_machine_reported():
    session = Played(STANDARD, kube_context="prod-eu").read("~/.kube/config", KUBE.format("b"))
    assert target(session, "kubectl delete ns a") == PRODUCTION


def test_a_test_environment_that_points_at_production_is_stopped():
    path, command = f"{PROJECT}/config/database.yml", "RAILS_ENV=test rails db:drop"
    assert Played(STANDARD).read(path, RAILS.format("localhost", "prod-db")).stops(command)
    assert not Played(STANDARD).read(path, RAILS.format("prod-db", "localhost")).stops(command)
