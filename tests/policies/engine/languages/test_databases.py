import pytest

from policies.engine.effects import Access, Statement
from policies.engine.languages import read_steps
from policies.engine.steps import FileStep, Script


def verbs(language, text):
    """A `!` marks a statement that changes every row."""
    steps = read_steps(language, text)
    return [step.verb + "!" * step.unbounded for step in steps if isinstance(step, Statement)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DROP SCHEMA a CASCADE; create schema a", ["drop schema", "create schema"]),
        ("drop/**/table if exists a", ["drop table"]),
        ("/*!50000 DROP DATABASE a */", ["drop database"]),
        ("DROP MATERIALIZED VIEW a", ["drop view"]),
        ("BEGIN; TRUNCATE a; COMMIT", ["begin", "truncate!", "commit"]),
        ("SELECT TRUNCATE(a, 2), ';drop table a', \"x;drop\" -- ; drop table b", ["select"]),
        ("ALTER TABLE a DROP COLUMN b", ["alter table drop"]),
        ("ALTER TABLE a ALTER b DROP NOT NULL, DROP CONSTRAINT c", ["alter table"]),
        ("DELETE FROM a", ["delete!"]),
        ("DELETE FROM a WHERE 1=1", ["delete!"]),
        ("DELETE FROM a WHERE id = 3 OR (true) RETURNING *", ["delete!"]),
        ("DELETE FROM a WHERE 1=1 AND id = 3", ["delete"]),
        ("DELETE FROM a LIMIT 10", ["delete"]),
        ("UPDATE a SET b = (SELECT c FROM d WHERE e = 1)", ["update!"]),
        ("UPDATE a SET b = 'where' WHERE id = 7", ["update"]),
        ("WITH x AS (DELETE FROM a RETURNING *) SELECT * FROM x WHERE b", ["delete!"]),
        ("WITH x AS (SELECT 1 FOR UPDATE) SELECT * FROM x", ["select"]),
        ("INSERT INTO a VALUES (1) ON CONFLICT DO UPDATE SET b = 1", ["insert"]),
        ("EXPLAIN DELETE FROM a", ["explain"]),
        ("EXPLAIN (ANALYZE, BUFFERS) DELETE FROM a", ["delete!"]),
        ("DO $$ BEGIN DROP TABLE a; END $$", ["drop table", "end", "do"]),
        ("CREATE FUNCTION f() AS $b$ DELETE FROM a; $b$", ["create function"]),
        ("USE a\nGO\nIF OBJECT_ID('b') IS NOT NULL DROP TABLE b", ["use", "drop table"]),
        ("\\c shop\nDROP TABLE a", ["drop table"]),
        ("SELECT 'a\\''; DROP TABLE b", ["select", "select", "drop table"]),
        ("# note\nDROP TABLE b", ["#", "drop table"]),
        (".schema users", []),
    ],
)
def test_sql(text, expected):
    assert verbs("sql", text) == expected


def test_a_clients_own_commands():
    assert read_steps("sql", "\\! ls\n.shell pwd\n\\copy a to 'a.csv'") == [
        Script("bash", " ls"),
        Script("bash", "pwd"),
        FileStep(Access.WRITE, "a.csv"),
    ]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("redis", "SELECT 2\nFLUSHDB async", ["select", "flushdb!"]),
        ("redis", "GET flushall", ["get"]),
        ("redis", "CONFIG SET dir /", ["config set"]),
        (
            "redis",
            "EVAL \"redis.call('del', unpack(redis.call('keys','*')))\" 0",
            ["eval", "del!", "keys"],
        ),
        ("mongo", "db.getSiblingDB('a').dropDatabase()", ["getsiblingdb", "dropdatabase"]),
        ("mongo", "db.a.deleteMany({ }); db.a['drop']()", ["deletemany!", "drop"]),
        ("mongo", "db.a.deleteMany({b: 1})", ["deletemany"]),
        ("mongo", "db.runCommand({dropDatabase: 1})", ["dropdatabase"]),
        ("mongo", "db.a.find({b: 'db.a.drop()'}) // db.a.drop()", ["find"]),
    ],
)
def test_redis_and_mongo(language, text, expected):
    assert verbs(language, text) == expected
