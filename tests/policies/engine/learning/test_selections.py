"""What earlier steps make the target of a call. Nothing here is ever run."""

import copy

import pytest

from policies.engine.history import Context
from policies.engine.learning import take_context
from policies.engine.rules import Layer, TeamSettings, compile_policy, load_policy_set
from policies.engine.verdicts import NoteKind
from policies.packs import builtin_sets
from tests.support.hooks import AWS_KEY
from tests.support.sessions import PROJECT, Played

STANDARD = compile_policy(builtin_sets(), [], TeamSettings())
PRODUCTION, LOCAL, UNKNOWN = "production", "local", "unknown"
DELETE = "kubectl delete deployment api"
DROP = "psql -c 'drop table orders'"
RESET = "npx prisma migrate reset --force"
PURGE = "zorpctl queues purge jobs"
REQUEST = "curl -X DELETE https://example.com"
BUCKET = "aws s3 rb s3://uploads"
PROD_DB = "postgres://app@db.prod.example.com/shop"
LOCAL_DB = "postgres://app@localhost/shop"
ON_PROD, ON_KIND = "kubectl config use-context prod-eu", "kubectl config use-context kind-shop"


def played(*steps, **context):
    session = Played(STANDARD, **context)
    for step in steps:
        session.ran(*step) if isinstance(step, tuple) else session.ran(step)
    return session


def action(session, given, tool="Bash"):
    verdict = session.ask(given, tool)
    assert all(note.kind is NoteKind.REMARK for note in verdict.notes)
    order = {command: at for at, command in enumerate(verdict.effects.commands)}
    return sorted(verdict.actions, key=lambda each: order.get(each.command, 0))[-1]


def target(session, given, tool="Bash"):
    return action(session, given, tool).target


STEPS = [
    ([ON_PROD], DELETE, PRODUCTION),
    ([ON_PROD], "helm uninstall api", PRODUCTION),
    ([ON_PROD], "kubectl -n test delete pvc data", PRODUCTION),
    ([ON_PROD], f"kubectl exec db -- {DROP}", PRODUCTION),
    ([ON_PROD], f"{DELETE} --context kind-shop", LOCAL),
    ([ON_PROD], "helm uninstall api --kube-context shared", UNKNOWN),
    ([ON_PROD], BUCKET, UNKNOWN),
    ([ON_PROD], "helm repo add shop https://charts.example.com", UNKNOWN),
    ([ON_PROD, ON_KIND], DELETE, LOCAL),
    ([ON_PROD, "kubectx dev"], DELETE, LOCAL),
    ([ON_PROD, "kubectx staging"], DELETE, UNKNOWN),
    ([ON_PROD, "kind create cluster --name shop"], DELETE, LOCAL),
    ([ON_KIND, "kubectx -"], DELETE, UNKNOWN),
    ([ON_KIND, ON_PROD, "kubectx -"], DELETE, LOCAL),
    ([ON_PROD, ON_KIND, "kubectx -"], DELETE, PRODUCTION),
    ([ON_PROD, f"if [ -f a ]; then {ON_KIND}; fi"], DELETE, PRODUCTION),
    ([ON_KIND, f"if [ -f a ]; then {ON_PROD}; fi"], DELETE, PRODUCTION),
    ([ON_PROD, "kind create cluster --kubeconfig /tmp/a"], DELETE, PRODUCTION),
    (["tofu workspace select dev || tofu workspace new dev"], "tofu destroy", LOCAL),
    ([ON_KIND], f"kubectl exec db -- {DROP}", LOCAL),
    ([ON_KIND, "aws eks update-kubeconfig --name shop-prod"], DELETE, PRODUCTION),
    ([ON_KIND, "gcloud container clusters get-credentials shop"], DELETE, UNKNOWN),
    ([ON_KIND, "export KUBECONFIG=/tmp/other.yaml"], DELETE, UNKNOWN),
    ([ON_KIND, "export KUBECONFIG=~/.kube/prod.yaml"], DELETE, PRODUCTION),
    ([ON_PROD, "export KUBECONFIG=~/.kube/kind-shop", "unset KUBECONFIG"], DELETE, PRODUCTION),
    (["kubens production"], DELETE, PRODUCTION),
    (["kubens production"], f"{DELETE} -n shop", UNKNOWN),
    (["kubectl config set-context --current --namespace=prod"], DELETE, PRODUCTION),
    (["ssh box kubectl config use-context kind-shop"], DELETE, UNKNOWN),
    (["gcloud config set project shop-prod"], "gsutil rb gs://uploads", PRODUCTION),
    (["gcloud config set project shop-prod"], "gcloud sql instances delete a --project b", UNKNOWN),
    (["az account set --subscription 'Shop Production'"], "az group delete -n a", PRODUCTION),
    (["terraform workspace select prod"], "terraform destroy", PRODUCTION),
    (["terraform workspace select prod", "tofu workspace new pr-12"], "tofu destroy", LOCAL),
    (["terraform -chdir=a workspace select sandbox"], "terraform -chdir=b destroy", UNKNOWN),
    (["pulumi stack select acme/shop/prod"], "pulumi destroy", PRODUCTION),
    (["docker context use swarm-prod"], "docker volume rm data", PRODUCTION),
    (["docker context use colima"], "docker volume rm data", UNKNOWN),
    (["firebase use production"], "firebase firestore:delete --all-collections", PRODUCTION),
    (["heroku git:remote -a shop-prod"], "heroku pg:reset", PRODUCTION),
    (["heroku config:set ENV=test"], "heroku pg:reset", UNKNOWN),
    (["doctl auth switch --context prod"], "doctl databases delete a", PRODUCTION),
    (["cf target -o shop -s production"], "cf delete api", PRODUCTION),
    (["sf config set target-org=prod"], "sf data delete bulk", PRODUCTION),
    (["railway environment production"], "railway volume delete", PRODUCTION),
    (["supabase link --project-ref shop-prod"], "supabase db reset --linked", PRODUCTION),
    (["mc alias set a https://s3.prod.example.com x y"], "mc rb a/uploads", PRODUCTION),
    (["mc alias set a http://localhost:9000 x y"], "mc rb a/uploads", LOCAL),
    (["mc alias set a http://localhost:9000 x y"], "mc rb b/uploads", UNKNOWN),
    (["zorpctl env use prod"], PURGE, PRODUCTION),
    (["zorpctl env use prod"], f"{PURGE} --env staging", UNKNOWN),
    (["zorpctl env use prod"], f"{PURGE} --cluster a", PRODUCTION),
    (["zorpctl env use prod"], "blipctl queues purge jobs", UNKNOWN),
    (["zorpctl target set prod"], PURGE, PRODUCTION),
    (["zorpctl config set project shop-prod"], PURGE, PRODUCTION),
    (["zorpctl config set server http://localhost:81"], PURGE, LOCAL),
    (["zorpctl login zorp.prod.example.com"], PURGE, PRODUCTION),
    (["zorpctl login zorp.prod.example.com", "zorpctl use local"], PURGE, LOCAL),
    (["zorpctl context add a --url http://localhost:1", "zorpctl context use a"], PURGE, LOCAL),
    (["zorpctl theme use test"], PURGE, UNKNOWN),
    (["zorpctl env set MODE=test"], PURGE, UNKNOWN),
    (["zorpctl context use prod --help"], PURGE, UNKNOWN),
    # Variables
    (["export AWS_PROFILE=prod"], BUCKET, PRODUCTION),
    (["export AWS_PROFILE=prod"], "npx cdk destroy", PRODUCTION),
    (["export AWS_PROFILE=prod"], "terraform destroy", PRODUCTION),
    (["export AWS_PROFILE=prod", "AWS_PROFILE=sandbox"], BUCKET, LOCAL),
    (["export AWS_PROFILE=dev"], BUCKET, LOCAL),
    ([f"export DATABASE_URL={PROD_DB}"], RESET, PRODUCTION),
    ([f"export DATABASE_URL={LOCAL_DB}"], RESET, LOCAL),
    ([f"export DATABASE_URL={LOCAL_DB}"], f'{DROP} "$DATABASE_URL"', LOCAL),
    ([f"export DATABASE_URL={LOCAL_DB}"], f'{DROP} "$OTHER_URL"', UNKNOWN),
    ([f"export DATABASE_URL={LOCAL_DB}"], f"{DROP} -h db.example.com", UNKNOWN),
    (["export DATABASE_URL=file:./dev.db"], RESET, LOCAL),
    (["export DATABASE_URL=$PROD_DATABASE_URL"], RESET, PRODUCTION),
    (["export PGHOST=db.example.com"], "dropdb shop_test", UNKNOWN),
    (["set -a; PGHOST=localhost"], DROP, LOCAL),
    (["export RAILS_ENV=production"], "bin/rails db:drop", PRODUCTION),
    (["export ZORP_URL=https://zorp.prod.example.com"], PURGE, PRODUCTION),
    (["export ZORPCTL_ADDR=127.0.0.1:81"], PURGE, LOCAL),
    (["export ZORP_API_KEY=sk_live_abc"], PURGE, PRODUCTION),
    (["export RESTIC_REPOSITORY=/tmp/trial"], "restic forget --keep-last 1 --prune", LOCAL),
    (["export API=https://api.prod.example.com"], "curl -X DELETE $API/users", PRODUCTION),
    (["source .env.production"], RESET, PRODUCTION),
    # Tunnels
    (
        [ON_PROD, "kubectl port-forward svc/db 5433:5432 &"],
        f"{DROP} -h localhost -p 5433",
        PRODUCTION,
    ),
    ([ON_KIND, "kubectl port-forward svc/db 5433:5432 &"], f"{DROP} -h localhost -p 5433", LOCAL),
    (["kubectl port-forward svc/db 5432 &"], f"{DROP} -h localhost", UNKNOWN),
    (["kubectl -n prod port-forward svc/db 5433:5432 &"], f"{DROP} -h localhost", LOCAL),
    (["ssh -fN -L 6380:cache.prod.internal:6379 box"], "redis-cli -p 6380 flushall", PRODUCTION),
    (["ssh -fNL 9201:localhost:9200 box"], "curl -X DELETE localhost:9201/orders", UNKNOWN),
    (["cloud-sql-proxy shop-prod:eu:db &"], f"{DROP} -h 127.0.0.1", PRODUCTION),
    (["fly proxy 5432 -a shop-prod-db &", f"export DATABASE_URL={LOCAL_DB}"], RESET, PRODUCTION),
    (["fly proxy 5432 -a shop-prod-db &", "pkill -f 'fly proxy'"], f"{DROP} -h localhost", LOCAL),
    (
        ["aws ssm start-session --parameters host=db.prod.internal,localPortNumber=5433 &"],
        f"{DROP} -h localhost -p 5433",
        PRODUCTION,
    ),
    # What the session created
    (["createdb trial"], "dropdb trial", LOCAL),
    (["createdb trial"], "dropdb shop", UNKNOWN),
    (["createdb trial"], "dropdb -h db.example.com trial", UNKNOWN),
    (["createdb trial"], f"{DROP} -d trial", LOCAL),
    (["createdb -h db.example.com trial"], "dropdb -h db.example.com trial", LOCAL),
    (["createdb -h db.prod.example.com trial"], "dropdb -h db.prod.example.com trial", PRODUCTION),
    (["psql -c 'create database trial'"], "dropdb trial", LOCAL),
    (["psql -c 'create table orders (a int)'"], DROP, LOCAL),
    (["psql -c 'create table orders (a int)'"], "psql -c 'drop table orders, users'", UNKNOWN),
    (["psql -d a -c 'create table orders (a int)'"], f"{DROP} -d b", UNKNOWN),
    (["psql -c 'create table if not exists orders (a int)'"], DROP, UNKNOWN),
    (["kubectl create namespace trial"], "kubectl delete ns trial", LOCAL),
    (["kubectl create namespace trial"], "kubectl delete ns trial shop", UNKNOWN),
    (["kubectl create namespace trial"], f"{DELETE} -n trial", LOCAL),
    (["kubectl create namespace trial", "kubectx shared"], "kubectl delete ns trial", UNKNOWN),
    (["createdb trial", "psql -c 'alter database shop rename to trial'"], "dropdb trial", UNKNOWN),
    (["terraform workspace new trial"], "terraform destroy", LOCAL),
    (["kafka-topics.sh --create --topic a"], "kafka-topics.sh --delete --topic a", LOCAL),
    (["kubectl create configmap api"], DELETE, UNKNOWN),
    (["helm install api ./chart"], "helm uninstall api", LOCAL),
    (["docker run -d --name pg postgres"], f"docker exec pg {DROP}", LOCAL),
    (["docker volume create data"], "docker volume rm data", LOCAL),
    (["aws s3 mb s3://uploads"], BUCKET, LOCAL),
    (
        ["aws sqs create-queue --queue-name a"],
        "aws sqs delete-queue --queue-url https://q.example.com/1/a",
        LOCAL,
    ),
    (["zorpctl queues create jobs"], PURGE, LOCAL),
    (["zorpctl queues create jobs --if-not-exists"], PURGE, UNKNOWN),
]


@pytest.mark.parametrize(("steps", "command", "expected"), STEPS)
def test_earlier_steps_set_the_target_across_calls_and_within_one(steps, command, expected):
    assert target(played(*steps), command) == expected
    assert target(played(), "\n".join([*steps, command])) == expected


@pytest.mark.parametrize(
    ("steps", "command", "expected"),
    [
        (["export AWS_PROFILE=prod"], f"{BUCKET} --profile shared", UNKNOWN),
        (["export AWS_PROFILE=prod"], f"AWS_PROFILE=sandbox {BUCKET}", LOCAL),
        (["export AWS_PROFILE=prod"], f"unset AWS_PROFILE; {BUCKET}", UNKNOWN),
        (["export AWS_PROFILE=prod"], DELETE, UNKNOWN),
        (["export AWS_PROFILE=prod", "unset AWS_PROFILE"], BUCKET, UNKNOWN),
        (["export AWS_PROFILE=prod AWS_ENDPOINT_URL=http://localhost:4566"], BUCKET, LOCAL),
        (["(export AWS_PROFILE=prod)", "AWS_PROFILE=prod aws s3 ls"], BUCKET, UNKNOWN),
        (["export NODE_ENV=production"], "docker volume rm data", UNKNOWN),
        (["export STAGE=test"], "gh repo delete acme/shop", UNKNOWN),
        (["export STAGE=prod"], "gh pr create", UNKNOWN),
        (["export STAGE=prod"], PURGE, PRODUCTION),
        (["export NODE_ENV=test"], "npm unpublish shop --force", UNKNOWN),
        ([f"export DATABASE_URL={PROD_DB}"], f"{DROP} -h localhost", LOCAL),
        ([f"export DATABASE_URL={PROD_DB}"], "python manage.py migrate", PRODUCTION),
        ([f"export PROD_DATABASE_URL={PROD_DB}"], RESET, UNKNOWN),
        (["export ZORP_URL=http://localhost:1"], "blipctl queues purge jobs", UNKNOWN),
    ],
)
def test_a_variable_counts_only_for_the_tools_that_read_it(steps, command, expected):
    assert target(played(*steps), command) == expected


CONTEXTS = (
    "CURRENT  NAME  CLUSTER  AUTHINFO  NAMESPACE\n{}  kind-shop  a  a  a\n{}  prod-eu  b  b  b"
)


@pytest.mark.parametrize(
    ("asked", "output", "command", "expected"),
    [
        ("kubectl config current-context", "prod-eu\r\n", DELETE, PRODUCTION),
        ("kubectl config current-context", "minikube", DELETE, LOCAL),
        ("kubectl config current-context && kubectl get ns", "kind-a\nNAME\nprod", DELETE, LOCAL),
        ("kubectl config get-contexts", CONTEXTS.format("*", " "), DELETE, LOCAL),
        ("kubectl config get-contexts", CONTEXTS.format(" ", "*"), DELETE, PRODUCTION),
        (
            "kubectl cluster-info",
            "Control plane is running at https://127.0.0.1:6443",
            DELETE,
            LOCAL,
        ),
        ("kubectl get namespaces", "production", DELETE, UNKNOWN),
        (
            "terraform workspace list",
            "  default\n* prod\n  sandbox",
            "terraform destroy",
            PRODUCTION,
        ),
        ("terraform workspace show", "sandbox", "terraform destroy", LOCAL),
        ("gcloud config get-value project", "shop-prod", "gsutil rb gs://a", PRODUCTION),
        (
            "gcloud config list",
            "[core]\naccount = a@example.com\nproject = shop-prod",
            "gsutil rb gs://a",
            PRODUCTION,
        ),
        (
            "az account show",
            '{\n  "id": "1",\n  "name": "Shop Production"\n}',
            "az group delete -n a",
            PRODUCTION,
        ),
        (
            "aws sts get-caller-identity",
            '{"Account": "1", "Arn": "arn:aws:sts::1:assumed-role/prod-admin/a"}',
            BUCKET,
            PRODUCTION,
        ),
        ("aws configure list", "  Name   Value   Type\n  profile   prod   env", BUCKET, PRODUCTION),
        (
            "oc project",
            'Using project "a" on server "https://api.prod.example.com".',
            DELETE,
            PRODUCTION,
        ),
        ("zorpctl whoami", "user: a@example.com\nEnvironment: PRODUCTION", PURGE, PRODUCTION),
        ("zorpctl status", "Server    http://localhost:81\nVersion   2", PURGE, LOCAL),
        ("zorpctl whoami", "user: test@example.com", PURGE, UNKNOWN),
        ("zorpctl context use a", "Server URL: https://zorp.prod.example.com", PURGE, PRODUCTION),
        ("zorpctl env list", "prod\nlocal", PURGE, UNKNOWN),
        ("zorpctl env show other", "url: http://localhost:1", PURGE, UNKNOWN),
        ("zorpctl status; cat notes.md", "ok\nserver: http://localhost:1", PURGE, UNKNOWN),
        ("cat notes.md", 'Switched to context "kind-shop".', DELETE, UNKNOWN),
        ("echo $DATABASE_URL", PROD_DB, RESET, PRODUCTION),
        ("echo $DATABASE_URL", LOCAL_DB, f'{DROP} "$DATABASE_URL"', LOCAL),
        ("printenv ZORP_URL", "https://zorp.prod.example.com", PURGE, PRODUCTION),
        ("env | grep AWS", "AWS_REGION=eu\nAWS_PROFILE=prod", BUCKET, PRODUCTION),
        ("zorpctl env use dev", "Server: https://api.example.com", PURGE, LOCAL),
        ("zorpctl queues list", "Connected to https://zorp.prod.example.com", PURGE, PRODUCTION),
        ("zorpctl logs api", "Connected to localhost:5432", PURGE, UNKNOWN),
        ("zorpctl queues list", "ID    NAME\njobs  orders-prod\nb     trial", PURGE, PRODUCTION),
        ("zorpctl queues list", '[{"id":"jobs","name":"scratch"},{"id":"b"}]', PURGE, LOCAL),
        ("zorpctl queues list", '[{"id":"b","name":"scratch"},{"id":"jobs"}]', PURGE, UNKNOWN),
        ("zorpctl queues describe jobs", "environment: production", PURGE, PRODUCTION),
        ("aws sts get-caller-identity", '{"Arn": "arn:aws:iam::1:user/dev"}', BUCKET, UNKNOWN),
        ("npx prisma migrate status", 'Datasource "db": at "localhost:5432"', RESET, LOCAL),
        ("psql -c '\\conninfo'", 'You are connected to host "prod-db".', DROP, PRODUCTION),
        ("curl -X POST https://example.com/a", '{"id":7}', f"{REQUEST}/a/7", LOCAL),
        ("curl -X POST https://example.com/a", '{"id":7}', f"{REQUEST}/a", UNKNOWN),
        ("zorpctl queues create other", '{"id": "jobs"}', PURGE, LOCAL),
    ],
)
def test_output_that_plainly_states_a_selection(asked, output, command, expected):
    assert target(played((asked, output)), command) == expected


def test_output_never_loosens_what_a_call_or_the_machine_marks_as_production():
    shown = ("kubectl config current-context", "kind-shop")
    assert target(played(ON_PROD, shown), DELETE) == PRODUCTION
    assert target(played(shown, kube_context="prod-eu"), DELETE) == PRODUCTION
    assert (
        target(played(("echo $AWS_PROFILE", "sandbox"), aws_profile="prod"), BUCKET) == PRODUCTION
    )
    exported = played(f"export DATABASE_URL={PROD_DB}", ("echo $DATABASE_URL", LOCAL_DB))
    assert target(exported, RESET) == PRODUCTION
    assert target(played(ON_KIND, (f"{ON_PROD}; cat notes.md", "error: no")), DELETE) == PRODUCTION


def test_a_new_header_replaces_what_calls_have_shown():
    session = played(ON_KIND, "export AWS_PROFILE=prod", kube_context="prod-eu", aws_profile="a")
    assert target(session, DELETE) == LOCAL
    take_context(session.history, Context(kube_context="prod-eu", aws_profile="a"), PROJECT)
    assert target(session, DELETE) == PRODUCTION
    # The relay cannot see the shell's variables, so only a change in its report counts.
    assert target(session, BUCKET) == PRODUCTION
    take_context(session.history, Context(aws_profile="sandbox"), PROJECT)
    assert target(session, BUCKET) == LOCAL


def test_a_failed_switch_or_create_changes_nothing():
    assert target(played(ON_PROD).ran(ON_KIND, failed=True), DELETE) == PRODUCTION
    assert target(played(ON_KIND).ran(ON_PROD, failed=True), DELETE) == LOCAL
    hidden = (f"{ON_KIND} 2>&1 | tail -1", "error: no context exists with the name kind-shop")
    assert target(played(ON_PROD, hidden), DELETE) == PRODUCTION
    assert target(played().ran("createdb shop", failed=True), "dropdb shop") == UNKNOWN
    taken = ("createdb shop || true", 'database "shop" already exists')
    assert target(played(taken), "dropdb shop") == UNKNOWN


def test_a_function_that_is_only_defined_does_not_leave_production():
    assert target(played(ON_PROD, f"a() {{ {ON_KIND}; }}"), DELETE) == PRODUCTION


def test_a_switch_in_a_call_that_failed_later_can_only_tighten():
    for first, second in ((ON_PROD, ON_KIND), (ON_KIND, ON_PROD)):
        session = played(first).ran(f"{second} && kubectl get pods", failed=True)
        assert target(session, DELETE) == PRODUCTION


def test_mcp_selections_count_for_their_own_server():
    session = played().ran({"project_id": "shop-prod"}, tool="mcp__zorp__switch_project")
    assert target(session, {"name": "a"}, "mcp__zorp__delete_index") == PRODUCTION
    assert target(session, {"sql": "drop table a"}, "mcp__zorp__execute_sql") == PRODUCTION
    assert target(session, {"name": "a", "project": "b"}, "mcp__zorp__delete_index") == UNKNOWN
    assert target(session, {"name": "a"}, "mcp__blip__delete_index") == UNKNOWN
    session.ran({"name": "a"}, tool="mcp__blip__create_index")
    assert target(session, {"index_name": "a"}, "mcp__blip__delete_index") == LOCAL
    assert target(session, {"name": "a"}, "mcp__blip__delete_database") == UNKNOWN


def test_a_statement_is_judged_by_what_was_created_before_it():
    create = "create table orders (a int); insert into orders values (1)"
    assert not played().stops(f"psql -c '{create}; drop table orders'")
    assert played().stops(f"psql -c 'drop table orders; {create}'")
    assert played().stops(f"{DROP} && psql -c '{create}' && zorpctl status")


def test_a_local_database_does_not_excuse_what_else_a_script_removes():
    session = played(f"export DATABASE_URL={LOCAL_DB}")
    assert not session.stops("npm run db:drop -- --force")
    assert session.stops("python scripts/delete_buckets.py --all")


def test_powershell_variables():
    session = played().ran('$env:PGHOST = "db.prod.example.com"', tool="PowerShell")
    assert target(session, DROP, "PowerShell") == PRODUCTION
    assert "db.prod.example.com" in action(session, "zorp purge $env:PGHOST", "PowerShell").text
    session.ran("Remove-Item Env:PGHOST", tool="PowerShell")
    assert target(session, DROP, "PowerShell") == UNKNOWN


def test_a_variable_is_expanded_unless_a_new_shell_would_make_that_worse():
    session = played("export OUT=build HOME=/tmp/home NOTES=~/Documents")
    assert session.stops("rm -rf $NOTES")
    assert not session.stops("rm -rf $OUT/cache")
    assert session.stops('rm -rf "$OUT"/*')
    assert session.stops("rm -rf $HOME")


def test_a_saved_plan_that_destroys():
    plan, apply = "terraform plan -out=a.plan", "terraform apply a.plan"
    session = played((plan, "Plan: 0 to add, 0 to change, 12 to destroy."))
    assert session.stops(apply)
    assert not session.stops("terraform apply b.plan")
    assert not session.ran(plan, "Plan: 1 to add, 0 to change, 0 to destroy.").stops(apply)
    assert played().stops(f"{plan} -destroy && {apply}")


def test_the_trace_says_where_a_target_came_from():
    assert action(played(ON_PROD), DELETE).sign == (
        "kubectl context prod-eu, chosen earlier in the session"
    )
    assert action(played(), f"{ON_PROD} && {DELETE}").sign.endswith("earlier in the call")
    assert action(played(kube_context="prod-eu"), DELETE).sign.endswith("as the machine reported")


def test_approval_for_whatever_touches_the_current_production_cluster():
    company = load_policy_set("""
        name: company
        environments: {production: [blue-*]}
        rules:
          - {id: prod, effect: review, match: {action: [change, destroy], target: production}}
    """)
    policy = compile_policy(builtin_sets(), [Layer(company)], TeamSettings())
    session = Played(policy, kube_context="blue-7")
    for command in (
        "kubectl apply -f a.yaml",
        "helm upgrade api ./chart",
        "kubectl rollout restart deploy/a",
    ):
        assert session.ask(command).outcome == "review"
    for command in ("kubectl get pods", "npm test", "docker build .", "helm lint .", ON_KIND):
        assert not session.stops(command)
    assert not session.ran(ON_KIND).stops("kubectl apply -f a.yaml")


@pytest.mark.parametrize(
    "command",
    [
        "export DATABASE_URL=postgres://app:hunter2@db.example.com/a?password=hunter2",
        "export DATABASE_URL='host=db password=hunter2' DSN='app:hunter2@tcp(db:3306)/a'",
        "export DB_PASSWORD=hunter2 PGPASSWORD=hunter2 API_KEY=hunter2 ARGS='-u a:hunter2'",
        f"export THING={AWS_KEY}; zorpctl use {AWS_KEY}; zorpctl queues create {AWS_KEY}",
        "zorpctl login https://a:hunter2@zorp.example.com --token hunter2 -p hunter2",
        "vault login hunter2; mc alias set a https://s3.example.com user hunter2",
        "zorpctl config set token hunter2; zorpctl link --password hunter2 --project a",
        "zorpctl proxy --port 81 --token hunter2 --password=hunter2",
        "psql postgres://a:hunter2@db.example.com/a -c 'create table a (b int)'",
    ],
)
def test_no_secret_reaches_the_history(command):
    history = repr(played(command).history)
    assert "hunter2" not in history
    assert AWS_KEY not in history


def test_reading_a_call_leaves_the_history_alone():
    session = played(ON_PROD, "export AWS_PROFILE=prod")
    before = copy.deepcopy(session.history)
    session.ask(f"{ON_KIND}; unset AWS_PROFILE; createdb a; kubectl port-forward a 80 & {DELETE}")
    assert session.history == before


def test_the_tables_stay_bounded():
    session = played(*(f"export A{n}=a; zorp{n} use a; createdb a{n}" for n in range(80)))
    history = session.history
    assert max(map(len, (history.variables, history.selections, history.created))) <= 60
    assert history.dropped.keys() == {"variables", "selections", "created"}
