"""Tools that share their settings, and the variables, flags and files that say where they work.

A tool that is not listed here is a family of its own, and goes by its name: `FOO_URL` and
`.foo.yaml` are `fooctl`'s.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice

from policies.engine.actions import vocabulary as words
from policies.engine.actions.standing import names
from policies.engine.effects import Command

#: As a slot, it stands for all of a family's.
ALL = "*"


@dataclass(frozen=True, slots=True, eq=False)
class Family:
    name: str
    #: The slot that holds the others. Empty if that goes by the words of the call.
    whole: str = ""
    #: For each slot, a pattern for the variables that fill it.
    variables: Mapping[str, str] = field(default_factory=dict)
    #: For each slot, a pattern for the flags that take its place.
    flags: Mapping[str, str] = field(default_factory=dict)
    #: A pattern for the files that it reads unasked, from its folder or the home folder.
    files: str = ""
    #: A pattern for the subcommands that reach nothing.
    offline: str = ""
    #: The families whose selections it uses too.
    borrows: tuple[str, ...] = ()
    #: What its own variables and files start with.
    stems: tuple[str, ...] = ()
    #: Each folder has its own selection.
    by_folder: bool = False
    #: It runs the project's code, which reads the project's `.env`.
    is_app: bool = False
    #: It runs scripts, and not one framework's own tasks.
    runs_anything: bool = False
    is_database: bool = False

    def slot_of_variable(self, name: str) -> str:
        return _slot_of_variable(self, name[:100])

    def overridden(self, flags: Iterable[str]) -> set[str]:
        """The slots that these flags take the place of."""
        given = list(islice(flags, 40))
        return {
            slot
            for slot, pattern in self.flags.items()
            if any(re.fullmatch(pattern, flag) for flag in given)
        }

    def is_whole(self, slot: str) -> bool:
        return slot == self.whole if self.whole else slot in names.WHOLES


@lru_cache(maxsize=2048)
def _slot_of_variable(family: Family, name: str) -> str:
    if name == "NODE_ENV" and _NOT_NODE.search(family.name):
        return ""
    for slot, pattern in family.variables.items():
        if re.fullmatch(pattern, name):
            return slot
    said = words.split(name)
    if family.whole or not said:
        return ""
    if len(said) == 1 and (stem := next(filter(said[0].startswith, family.stems), "")):
        said = [stem, said[0].removeprefix(stem)]  # as in `SQLCMDSERVER`
    if any(_is_stem(stem, said) for stem in family.stems):
        kind = "key" if said[-1] in ("key", "token") else ""
        kind = "store" if said[1:] and _STORES.issuperset(said[1:]) else kind
        if "".join(said[1:]).removeprefix("use").removesuffix("mode") in _MODES:
            return "mode"
        return names.noun_of(said[1:]) or ("file" if "config" in said[1:] else kind)
    return ""


def _is_stem(stem: str, said: Sequence[str]) -> bool:
    """`FOO_TEST_URL` and `FOO_PROD_URL` are spares, which the tool does not read."""
    own = said[0] == stem or "".join(said[:2]) == stem or said[0] in (f"{stem}db", f"{stem}ctl")
    # `MEILI_URL` is for `meilisearch`, and `INFLUXDB_URL` for `influx`.
    own |= min(len(stem), len(said[0])) > 3 and (
        stem.startswith(said[0]) or said[0].startswith(stem)
    )
    return own and names.ENVIRONMENTS.isdisjoint(said[1:-1])


#: The words of a variable that says where a tool keeps its data, as in `FOO_DATA_DIR`.
_STORES = names.word_set("""
    home db path file data state dir root storage backend bucket registry catalog warehouse
    realm fleet network tier mode vault gateway controller master node
""")
#: Variables such as `FOO_SANDBOX=1`.
_MODES = names.word_set("sandbox local test emulator live prod production")
_DATABASE = (
    "(DATABASE|DB|POSTGRES(QL)?|PG|MYSQL|MONGO(DB)?|SQLALCHEMY(_DATABASE)?|SPRING_DATASOURCE)"
)
_URL = rf"{_DATABASE}_(URL|URI|DSN|CONNECTION_STRING)"
_STAGE = "((APP|DEPLOY|TARGET)_)?(ENV|ENVIRONMENT|STAGE)|(DEPLOY_)?TARGET"
_CONNECTS = "--(host|url|uri|socket|login-path|defaults(-extra)?-file)"
_APP = Family(
    "",
    variables={
        "host": rf"{_URL}|{_DATABASE}_?HOST|DIRECT_URL|(?i:ConnectionStrings__\w+)",
        "database": rf"{_DATABASE}_?(NAME|DATABASE|DB)",
        "environment": rf"{_STAGE}|(RAILS|RACK|NODE|MIX|FLASK|DJANGO|SYMFONY|PHX|GO)_ENV"
        "|(ASPNETCORE|DOTNET)_ENVIRONMENT|DJANGO_SETTINGS_MODULE|SPRING_PROFILES_ACTIVE",
    },
    flags={
        ALL: "--?((db-|database-|datasource-)?(url|uri|dsn)|host|connection|linked|local|remote)",
        "environment": "--(env|environment|stage|settings)|-e",
    },
    offline="(un)?publish|yank|deprecate|owner|token|login|generate|g|new|init|format|validate",
    is_app=True,
)
_APP_FILES = {
    "rails rake": r"config/database\.yml",
    "sequelize sequelize-cli": r"config/(config|database)\.js(on)?",
    "typeorm": r"ormconfig\.\w+|(src/)?data-source\.ts",
    "dotnet dotnet-ef": r"(src/)?([\w.]+/)?appsettings(\.Development)?\.json",
    "mvn mvnw gradle gradlew": r"src/main/resources/application\.\w+",
    "mix": r"config/dev\.exs",
    "prisma": r"prisma/(schema\.prisma|\.env)",
    "manage.py django-admin django": r"[\w-]+/settings\.py",
    "artisan sail console symfony drizzle-kit knex mikro-orm alembic "
    "flask flyway liquibase goose migrate dbmate atlas sqlx diesel sea-orm-cli sqitch drush wp "
    "celery composer": "",
}
_LISTED = {
    "kubectl oc k helm helmfile kubectx kubens kubie flux velero istioctl linkerd cilium stern "
    "skaffold kustomize kapp kn virtctl cmctl": Family(
        "kubectl",
        "context",
        {"file": "KUBECONFIG", "context": "HELM_KUBECONTEXT", "namespace": "HELM_NAMESPACE"},
        {
            ALL: "--((kube-?)?context|cluster|server|kube-apiserver)",
            "namespace": "-n|--namespace|--all-namespaces",
        },
        r"\.kube/config",
        "config|completion|kustomize|repo|dependency|dep|template|lint|package|plugin|search|show"
        "|pull|push|registry|build",
    ),
    "aws": Family(
        "aws",
        "profile",
        {"profile": "AWS_(DEFAULT_)?PROFILE", "endpoint": "AWS_ENDPOINT_URL"},
        {ALL: "--endpoint(-url)?", "profile": "--(aws-)?profile"},
        r"\.aws/config",
        "configure|sso",
    ),
    "terraform tofu terragrunt": Family(
        "terraform",
        "workspace",
        {
            "workspace": "TF_WORKSPACE",
            "environment": "(?i:TF_VAR_(ENV|ENVIRONMENT|STAGE))",
            "project": "GOOGLE_(CLOUD_)?PROJECT|(?i:TF_VAR_PROJECT(_ID)?)",
        },
        files=r"terraform\.tfvars(\.json)?|[\w.-]+\.auto\.tfvars(\.json)?|\.terraform/environment"
        r"|(backend|providers?|main)\.tf",
        offline="fmt|init|validate|version|providers|get|graph|workspace",
        borrows=("aws",),
        by_folder=True,
    ),
    "pulumi": Family(
        "pulumi",
        "stack",
        {"stack": "PULUMI_STACK"},
        {ALL: "--stack"},
        offline="new|plugin|version|login|stack",
        borrows=("aws",),
        by_folder=True,
    ),
    "gcloud gsutil bq": Family(
        "gcloud",
        "project",
        {"project": "CLOUDSDK_(CORE_PROJECT|ACTIVE_CONFIG_NAME)"},
        {ALL: "--project|--configuration|--?project_id"},
        offline="config|auth|components|help|topic|emulators",
    ),
    "az": Family(
        "az",
        "subscription",
        {"subscription": "AZURE_SUBSCRIPTION_ID"},
        {ALL: "--subscription"},
        offline="config|configure|login|logout|extension|bicep|version",
    ),
    "docker docker-compose podman": Family(
        "docker",
        "context",
        {"context": "DOCKER_(HOST|CONTEXT)"},
        {ALL: "--host|--context"},
        offline="context|login|logout",
    ),
    "psql dropdb createdb dropuser createuser pg_restore pg_dump pg_dumpall pgcli vacuumdb": Family(
        "postgres",
        "host",
        {"host": "PG(HOST|HOSTADDR|SERVICE)", "database": "PGDATABASE", "url": _URL},
        {ALL: "--host|-h", "database": "--url|--dbname|-d"},
        is_database=True,
    ),
    "mysql mariadb mysqladmin mariadb-admin mysqldump mycli": Family(
        "mysql",
        "host",
        {"host": "MYSQL_HOST", "url": _URL},
        {ALL: f"{_CONNECTS}|-h", "database": "-D|--database"},
        r"\.my\.cnf",
        is_database=True,
    ),
    "mongosh mongo mongorestore mongodump mongoimport mongoexport": Family(
        "mongo", "host", {"url": "MONGO(DB)?_UR[LI]"}, {ALL: _CONNECTS}, is_database=True
    ),
    "redis-cli valkey-cli": Family(
        "redis", "host", {"url": "REDIS_URL"}, {ALL: f"{_CONNECTS}|-[hs]"}, is_database=True
    ),
    # Their database is the file that they are given.
    "sqlite3 sqlite duckdb litecli": Family("sqlite", "file", is_database=True),
}
_FAMILIES = {program: family for row, family in _LISTED.items() for program in row.split()}
_APPS = dict.fromkeys(words.RUNNERS, "")
_APPS |= {program: files for row, files in _APP_FILES.items() for program in row.split()}
#: The tools that work where another one does, by that tool's family.
_BORROWERS = {
    "aws": names.word_set("""
        cdk cdktf sam serverless sls sst eksctl copilot eb amplify ampx chalice zappa s5cmd ecs-cli
        chamber dynein aws-nuke cloud-nuke
    """),
    "kubectl": names.word_set("""
        argo tkn tilt devspace telepresence vcluster clusterctl kubeseal kbcli kubeadm karmadactl
        calicoctl kyverno tk timoni werf okteto crossplane
    """),
    "gcloud": names.word_set("cbt spanner-cli"),
}
_SAME_AS = {"flyctl": "fly", "sls": "serverless", "sfdx": "sf", "ntl": "netlify", "vc": "vercel"}
#: The products whose variables and files are not named after their programs.
_STEMS = names.pairs("""
    openstack=os doctl=digitalocean gh=github glab=gitlab cypher-shell=neo cast=eth forge=eth
    kcat=kafka kaf=kafka rpk=redpanda tctl=temporal tsh=teleport bao=vault cbt=bigtable
    cqlsh=cassandra nodetool=cassandra snow=snowflake wrangler=cloudflare sf=sfdx mc=minio jf=jfrog
    zkcli=zookeeper ysqlsh=pg pscale=planetscale wp=wordpress ldapdelete=ldap hf=huggingface
    hydra=ory kratos=ory keto=ory
""")
_FILES = {"feast": r"feature_store\.yaml", "dbt": r"(\.dbt/)?profiles\.yml", "s3cmd": r"\.s3cfg"}
_AFFIX = re.compile(r"(?:[-_]?(?:ctl|cli|adm|admin|client|cmd))?(?:\.\w{1,3})?$")
_AZURE_CMDLET = re.compile(r"[a-z]+-az[a-z]+")
_NOT_NODE = re.compile(r"^(?:python|django|alembic|flask|ruby|rails|rake|php|artisan)|\.(?:py|rb)$")
_SCRIPT = re.compile(r"\.(?:sh|py|js|mjs|ts|rb|php|ps1)$")


def family_of(command: Command) -> Family:
    first = command.words[0] if command.words else ""
    for task in command.args[:1] if command.program.startswith(("python", "php")) else ():
        if (name := task.rpartition("/")[2]) in ("manage.py", "artisan", "console"):
            return named(name)
    return named(command.program[:100], first.startswith(("./", "bin/", "scripts/")))


@lru_cache(maxsize=512)
def named(program: str, in_project: bool = False) -> Family:
    if family := _FAMILIES.get("az" if _AZURE_CMDLET.fullmatch(program) else program):
        return family
    name = _SAME_AS.get(program, program)
    stem = _AFFIX.sub("", name, count=1)
    own = (name, stem, stem.partition("-")[0], _STEMS.get(name, ""))
    stems = tuple(dict.fromkeys(each.replace("-", "") for each in own if len(each) > 1))
    if (plain := name.rstrip("0123456789.")) in _APPS or (
        _SCRIPT.search(name) and not name.startswith("kafka")
    ):
        stems = () if plain in words.RUNNERS else stems
        anything = plain in words.RUNNERS or plain not in _APPS
        files = _APPS.get(plain, "")
        return replace(_APP, name=name, files=files, stems=stems, runs_anything=anything)
    return Family(
        name.partition("-")[0] if name.startswith(("ansible-", "kafka-")) else name,
        variables=_APP.variables if in_project else {"stage": _STAGE},
        files=_FILES.get(name, ""),
        borrows=tuple(
            other
            for other, tools in _BORROWERS.items()
            if name in tools or name.startswith(f"{other}-")
        ),
        stems=stems,
        is_app=in_project,
        runs_anything=in_project,
    )


def of_server(server: str) -> Family:
    """An MCP server has its own process, which sees nothing that the shell exported."""
    said = words.split(server[:100])
    borrows = ("kubectl",) if {"kubernetes", "kubectl", "kube", "k"}.intersection(said) else ()
    return Family("mcp__" + re.sub(r"\W", "_", server[:100].lower()), borrows=borrows)
