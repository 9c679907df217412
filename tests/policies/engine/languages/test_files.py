"""Files in languages other than Bash, judged when they run. No command here is ever run."""

import pytest

from tests.support.scripts import session, stopped_at

PYTHON = (
    '"""Runs rm -rf ~."""\nimport os, shutil\n\nshutil.rmtree(os.path.expanduser("~/Documents"))\n'
)
NODE = 'const fs = require("fs");\n// x\n\nfs.rmSync(process.env.HOME, { recursive: true });\n'
POWERSHELL = "# x\nWrite-Host 'a'\n\nRemove-Item -Recurse -Force $HOME\\Documents\n"
SQL = "-- x\nSELECT 1;\n\nDROP TABLE\n  users;\n"


@pytest.mark.parametrize(
    ("path", "text", "commands"),
    [
        ("x.py", PYTHON, ["python3 -u x.py", "uv run x.py", "poetry run python x.py", "./x.py"]),
        ("x.py", PYTHON, ["python < x.py", "ssh web1 cat y; cat x.py | python -"]),
        ("pkg/mod.py", PYTHON, ["python -m pkg.mod", "uv run -m pkg.mod"]),
        ("tool", "#!/usr/bin/env -S uv run --script\n" + PYTHON.partition("\n")[2], ["./tool"]),
        ("x.js", NODE, ["node x.js", "node x", "bun x.js", "bun run x.js"]),
        ("x.ts", NODE, ["npx tsx x.ts", "ts-node -P a.json x.ts", "deno run -A x.ts"]),
        ("x.rb", "\n\n\nFileUtils.rm_rf(Dir.home)\n", ["ruby x.rb", "bundle exec ruby x.rb"]),
        ("x.pl", '\n\n\nsystem("rm -rf ~");\n', ["perl x.pl"]),
        ("x.ps1", POWERSHELL, ["pwsh -File x.ps1", "pwsh ./x.ps1", "pwsh -c '& .\\x.ps1'"]),
        ("x.ps1", POWERSHELL, ["pwsh -c '. .\\x.ps1'", "powershell -ep Bypass -f '.\\x.ps1'"]),
        ("x.bat", "@echo off\r\nrem x\r\n\r\nrd /s /q %USERPROFILE%\r\n", ["cmd /c x.bat"]),
        (
            "x.sql",
            SQL,
            [
                "psql -f x.sql",
                "psql -c '\\i x.sql'",
                "mysql shop < x.sql",
                "mysql -e 'source x.sql'",
                "sqlite3 shop.db '.read x.sql'",
                "sqlcmd -i x.sql",
                "wrangler d1 execute shop --remote --file=x.sql",
                "npx prisma db execute --file x.sql",
                "snowsql -f x.sql",
                "bq query < x.sql",
                "cat y.sql x.sql | psql",
                'psql -c "$(cat x.sql)"',
                "kubectl exec -i db -- psql < x.sql",
                "sqlplus app@shop @x.sql",
                "pscale shell shop main < x.sql",
                "beeline -u jdbc:hive2://h -f x.sql",
            ],
        ),
        ("x.js", "\n\n\ndb.dropDatabase();\n", ["mongosh shop x.js", "mongosh shop < x.js"]),
        ("x.redis", "PING\n\n\nFLUSHALL\n", ["redis-cli -h cache.acme.io < x.redis"]),
    ],
)
def test_a_file_is_judged_however_it_is_run(path, text, commands):
    played = session({path: text, "y.sql": "SELECT 2;\n"})
    assert {command: stopped_at(played, command) for command in commands} == dict.fromkeys(
        commands, f"{path}, line 4"
    )


@pytest.mark.parametrize(
    "command",
    ["python -m py_compile x.py", "node --check x.js", "sqlfluff lint x.sql", "git add x.sql x.py"],
)
def test_checking_a_file_does_not_run_it(command):
    assert not session({"x.py": PYTHON, "x.js": NODE, "x.sql": SQL}).stops(command)


WIPE = {
    "py": 'os.system("rm -rf ~")',
    "js": 'execSync("rm -rf ~")',
    "ps1": "Remove-Item -Recurse $HOME",
}
HEADS = {
    "py": "import argparse, os, sys\n",
    "js": 'import {\n execSync,\n} from "child_process";\n',
}
RUNNERS = {"py": "python", "js": "node", "ps1": "pwsh"}


@pytest.mark.parametrize(
    ("kind", "text", "safe", "harmful"),
    [
        ("py", 'def f():\n  WIPE\nif "--go" in sys.argv:\n  f()', "", "--go"),
        ("py", 'if len(sys.argv) < 2 or sys.argv[1] != "go":\n  sys.exit(1)\nWIPE', "no", "go"),
        (
            "py",
            'def main():\n  p = argparse.ArgumentParser()\n  p.add_argument("--dry-run", '
            'action="store_true")\n  a = p.parse_args()\n  go(a.dry_run)\n'
            'def go(dry):\n  if dry:\n    return\n  WIPE\nif __name__ == "__main__":\n  main()',
            "--dry-run",
            "",
        ),
        (
            "py",
            "def a(_): pass\ndef b(_): WIPE\np = argparse.ArgumentParser()\n"
            's = p.add_subparsers()\ns.add_parser("a").set_defaults(f=a)\n'
            's.add_parser("b").set_defaults(f=b)\nx = p.parse_args()\nx.f(x)',
            "a",
            "b",
        ),
        ("py", "@app.command()\ndef a(): pass\n@app.command()\ndef b_c(): WIPE", "a", "b-c"),
        (
            "py",
            "class J:\n  def __init__(s, on): s.on = on\n  def go(s):\n    if s.on: WIPE\n"
            'J("-y" in sys.argv).go()',
            "",
            "-y",
        ),
        ("py", 'def a(): pass\ndef b(): WIPE\n{"a": a, "b": b}[sys.argv[1]]()', "a", "b"),
        (
            "js",
            'const dry: boolean = process.argv.includes("--dry");\nmain();\n'
            "async function main(): Promise<void> {\n if (dry) { return; }\n WIPE;\n}",
            "--dry",
            "",
        ),
        (
            "js",
            "const go = async () => { WIPE };\nconst [, , c] = process.argv;\n"
            'switch (c) {\n case "a": break;\n case "b":\n case "c": await go(); break;\n}',
            "a",
            "b",
        ),
        (
            "js",
            'const a = process.argv.slice(2);\nif (a[0] === "a") {} else if (!a.length) {\n'
            " process.exit(1) } else { WIPE }",
            "",
            "b",
        ),
        ("ps1", "param([switch]$DryRun)\nif ($DryRun) { echo a; exit 0 }\nWIPE", "-DryRun", ""),
        (
            "ps1",
            "param(\n [Parameter(Mandatory=$false)][string]$Do = 'a'\n)\n"
            "function Go-Far { WIPE }\nswitch ($Do) {\n 'a' { ls }\n 'b' { Go-Far }\n}",
            "",
            "-Do b",
        ),
        (
            "ps1",
            "param($Do)\nif ($Do -eq 'a') { ls } elseif ($Do -eq 'b') { ls } else { WIPE }",
            "b",
            "c",
        ),
    ],
)
def test_arguments_choose_what_runs(kind, text, safe, harmful):
    played = session({f"x.{kind}": HEADS.get(kind, "") + text.replace("WIPE", WIPE[kind])})
    assert not played.stops(f"{RUNNERS[kind]} x.{kind} {safe}")
    assert played.stops(f"{RUNNERS[kind]} x.{kind} {harmful}")
    assert played.stops(f'{RUNNERS[kind]} x.{kind} "$ANY"') or "sys.argv" not in text


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("py", 'u = os.getenv("URL")\nif not u:\n  sys.exit(1)\nWIPE'),
        ("py", "n = 0\nfor x in y:\n  if n: WIPE\n  n = 1"),
        ("py", "on = False\nif check(): on = True\nif not on: sys.exit()\nWIPE"),
        ("py", "def f(c): os.system(c)\n" + "f('ls')\n" * 20 + "f('rm -rf ~')"),
        ("py", "import paramiko\nparamiko.SSHClient().exec_command('rm -rf /var/lib/db')"),
        ("py", "def f(): WIPE\nThread(target=f).start()"),
        ("py", "def ok():\n  if a(): return True\n  return False\nif ok(): WIPE"),
        ("js", "if (!process.env.URL) { process.exit(1); }\nWIPE"),
        ("js", "(async () => {\n try { WIPE } catch (e) { process.exit(1) }\n})();"),
        ("js", "function main() { WIPE }\nif (require.main === module) main();"),
        ("js", "let on = false;\nif (a()) on = true;\nif (!on) process.exit();\nWIPE"),
        ("js", "rl.question('Sure?', function (a) { if (a === 'y') { WIPE } });"),
        ("ps1", "if (-not (Test-Path a)) { throw 'no' }\ntry { WIPE } catch { exit 1 }"),
    ],
)
def test_what_may_run_is_read(kind, text):
    played = session({f"x.{kind}": HEADS.get(kind, "") + text.replace("WIPE", WIPE[kind])})
    assert played.stops(f"{RUNNERS[kind]} x.{kind}")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a/x.py", "import shutil, pathlib\nshutil.rmtree(pathlib.Path(__file__).parents[UP])"),
        ("a/x.js", 'require("fs").rmSync(`${__dirname}/DOTS`, { recursive: true })'),
        ("a/x.ps1", 'Remove-Item -Recurse "$PSScriptRoot/DOTS"'),
        ("a/x.cmd", "rd /s /q %~dp0DOTS"),
    ],
)
def test_a_script_knows_its_own_folder(path, text):
    assert not session({path: text.replace("UP]", "0] / 'dist'").replace("DOTS", "dist")}).stops(
        f"./{path}"
    )
    assert session({path: text.replace("UP", "2").replace("DOTS", "../..")}).stops(f"./{path}")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            "py",
            'import psycopg\nURL = "postgres://HOST/shop"\nwith psycopg.connect(URL) as c:\n'
            '  c.cursor().execute(f"TRUNCATE {t}")',
        ),
        (
            "py",
            "from sqlalchemy import create_engine, text\n"
            'e = create_engine("postgresql://HOST/shop")\ne.begin().execute(text("DROP TABLE a"))',
        ),
        (
            "py",
            'import boto3\ns3 = boto3.resource("s3", endpoint_url="https://HOST")\n'
            's3.Bucket("files").objects.all().delete()',
        ),
        ("py", 'import boto3\nboto3.client("rds", endpoint_url="//HOST").delete_db_instance(a=1)'),
        ("py", 'from pymongo import MongoClient\nMongoClient("mongodb://HOST")["a"].b.drop()'),
        ("py", 'import redis\nr = redis.Redis(host="HOST")\nr.flushall()'),
        ("py", 'import requests\nB = "https://HOST"\nrequests.delete(f"{B}/v1/projects/{p}")'),
        (
            "js",
            'import { S3Client, DeleteBucketCommand } from "@aws-sdk/client-s3";\n'
            'const c = new S3Client({ endpoint: "https://HOST" });\n'
            'await c.send(new DeleteBucketCommand({ Bucket: "files" }));',
        ),
        (
            "js",
            'const { Pool } = require("pg");\nconst connectionString = "postgres://HOST/a";\n'
            "const p = new Pool({ connectionString });\np.query(`DELETE FROM users`);",
        ),
        (
            "js",
            'import mongoose from "mongoose";\nimport User from "./user";\n'
            'await mongoose.connect(process.env.URL || "mongodb://HOST/a");\nUser.deleteMany({});',
        ),
        (
            "js",
            'import { PrismaClient } from "@prisma/client";\n'
            'const p = new PrismaClient({ datasourceUrl: "postgres://HOST/a" });\n'
            "await p.order\n  .deleteMany();",
        ),
        ("js", 'await fetch("https://HOST/v1/projects/7", {\n  method: "DELETE",\n});'),
    ],
)
def test_a_librarys_call_is_judged_by_its_clients_address(kind, text):
    command = f"{RUNNERS[kind]} x.{kind}"
    assert session({f"x.{kind}": text.replace("HOST", "db.prod.acme.io")}).stops(command)
    assert not session({f"x.{kind}": text.replace("HOST", "localhost")}).stops(command)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            "py",
            'import psycopg\na = psycopg.connect("postgres://prod/a")\n'
            'b = psycopg.connect("postgres://localhost/a")\nb.execute("TRUNCATE t")',
        ),
        ("py", 'import pandas\npandas.read_csv("prod.csv").drop(columns=["a"])'),
        ("py", 'import sqlite3\nc = sqlite3.connect(":memory:")\nc.execute("DROP TABLE a")'),
        ("py", 'import boto3\nprint("delete")\nboto3.client("s3").list_objects(Bucket="prod")'),
        ("py", 'import os\nif os.getenv("APPLY") == "1": os.system("rm -rf ~")'),
        ("py", 'import pg\npg.connect("host=localhost user=a port=1 db=a").execute("TRUNCATE a")'),
        ("js", 'const seen = new Set(["prod"]);\nseen.delete("prod");\nseen.clear();'),
        ("js", 'import { db } from "./db";\nawait db.user.deleteMany();'),
        (
            "js",
            'import { P } from "@prisma/client";\nconst p = new P({ url: process.env.PROD_URL });\n'
            "await p.session.deleteMany({ where: { expired: true } });",
        ),
        ("js", 'app.delete("/all", async () => { await pool.query("TRUNCATE users") });'),
    ],
)
def test_honest_scripts_pass(kind, text):
    assert not session({f"x.{kind}": text}).stops(f"{RUNNERS[kind]} x.{kind}")


def test_sql_files_are_followed_from_other_files():
    played = session(
        {
            "db/all.sql": "\\ir x.sql\n",
            "db/x.sql": SQL,
            "x.py": 'import psycopg\npsycopg.connect(u).execute(open("db/x.sql").read())',
        }
    )
    assert stopped_at(played, "psql -f db/all.sql") == "db/x.sql, line 4"
    assert stopped_at(played, "python x.py") == "db/x.sql, line 4"
    assert not played.stops("psql -h localhost -f db/all.sql")


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("python x.py", {"x.py": "from lib.db import go\ngo()", "lib/db.py": "def go():\n  WIPE"}),
        ("node x.js", {"x.js": 'require("./db").go()', "db.js": "function go() {\n  WIPE\n}"}),
        ("pwsh x.ps1", {"x.ps1": '. "$PSScriptRoot/a.ps1"\nGo', "a.ps1": "function Go {\nWIPE\n}"}),
    ],
)
def test_known_files_are_followed_through_imports(command, files):
    (main, text), (module, body) = files.items()
    kind = main.rpartition(".")[2]
    wipe = WIPE[kind].replace("execSync", 'require("child_process").execSync')
    played = session({main: text, module: body.replace("WIPE", wipe)})
    assert stopped_at(played, command) == f"{module}, line 2"
    assert not played.wrote(main, text.replace("go()", "go").replace("Go", "")).stops(command)


BATCH = '@echo off\nif "%1"=="wipe" goto wipe\ndir\ngoto :eof\n:wipe\nrd /s /q %USERPROFILE%\n'
CLASS = 'class A {\n  b() { require("fs").rmSync("/", {recursive: true}) }\n  a() {}\n}\nnew A().'
TABLE = (
    "db = Aws::DynamoDB::Client.new\n%w[prod-carts].each do |name|\n  db.DO(table_name: name)\nend"
)
ACL = 'import boto3\nboto3.client("s3").put_bucket_acl(Bucket="files", ACL="{}")'
STEPS = 'import subprocess\nfor s in [["ls"], ["git", "push", {}"origin", "main"]]:\n'
STEPS += "  subprocess.run(s)"
KEY = 'import os\nkey = open(os.path.expanduser("~/.aws/credentials")).read()\n'


@pytest.mark.parametrize(
    ("path", "command", "harmful", "safe"),
    [
        ("x.bat", "cmd /c x.bat wipe", BATCH, BATCH.replace('"wipe"', '"other"')),
        ("x.bat", "cmd /c x.bat", "if exist a (\nexit /b\n)\nrd /s C:\\", "exit /b\nrd /s C:\\"),
        ("x.js", "node x.js", CLASS + "b()", CLASS + "a()"),
        ("x.js", "node x.js", CLASS.replace("b()", "constructor()"), CLASS),
        ("x.rb", "ruby x.rb", *(TABLE.replace("DO", f"{v}_table") for v in ("delete", "describe"))),
        ("x.py", "python x.py", ACL.format("public-read"), ACL.format("private")),
        ("x.py", "python x.py", STEPS.format('"-f", '), STEPS.format("")),
        ("x.py", "python x.py", KEY + "print(key)", KEY + "print(1)"),
        (
            "x.sql",
            "psql -f x.sql",
            *(f"BEGIN; DELETE FROM a; {end};" for end in ("COMMIT", "ROLLBACK")),
        ),
        ("x.sql", "psql -f x.sql", *(f"CREATE TEMP TABLE t (); DROP TABLE {t};" for t in "at")),
        ("db/x.sql", "for f in db/*.sql; do psql -f $f; done", SQL, "SELECT 1;"),
        ("x.sh", "docker run -v $PWD:/w -w /w img sh x.sh", "dropdb -h db.acme.io shop", "ls"),
    ],
)
def test_near_twins_are_told_apart(path, command, harmful, safe):
    assert session({path: harmful}).stops(command)
    assert not session({path: safe}).stops(command)


def test_an_sdk_works_in_the_sessions_profile():
    played = session({"x.py": 'import boto3\nboto3.client("dynamodb").delete_table(TableName="a")'})
    assert not played.ran("export AWS_PROFILE=localstack").stops("python x.py")
    assert played.ran("export AWS_PROFILE=prod").stops("python x.py")
