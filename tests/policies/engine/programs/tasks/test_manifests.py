import json

import pytest

from tests.support.sessions import PROJECT
from tests.support.tasks import as_saved, said, steps


def manifest(name, scripts):
    return json.dumps({"name": name, "private": True, "scripts": scripts}, indent=2)


PLAIN = ("pretest", "test", "posttest", "postinstall", "prepublishOnly", "gen:a", "gen:b", "add")
FILES = {
    "package.json": manifest(
        "root",
        {name: f"step {name}" for name in PLAIN}
        | {"clean": 'step "root" $npm_config_stage', "ci": "npm run gen:a && yarn gen:b"}
        | {"all": "run-s gen:*", "both": 'concurrently "npm:gen:*" "step c"', "me": "npm run me"},
    ),
    "packages/cms/package.json": manifest("@acme/cms", {"clean": "step cms", "at": "step $PWD"}),
    "packages/web/package.json": manifest("@acme/site", {"clean": "step web"}),
    "node_modules/x/package.json": manifest("x", {"clean": "step dependency"}),
    "composer.json": manifest(
        "acme/shop",
        {
            "post-install-cmd": ["Acme\\Setup::run", "@wipe"],
            "wipe": ["@putenv DB=shop", "step wipe $DB", "@wipe"],
            "fresh": ["@wipe", "@composer run other"],
            "other": "step other",
        },
    ),
    "deno.jsonc": '{ // "tasks"\n"tasks": {"a": "step a", '
    '"b": {"command": "step b", "dependencies": ["a"]},}}',
    "mise.toml": '[tasks]\na = "step a"\n[tasks.b]\ndepends = ["a"]\nrun = ["step b", "step c"]\n',
    "pyproject.toml": '[tool.poe.tasks]\na = "step a"\nb = ["a", {cmd = "step b"}]\n'
    '[tool.pdm.scripts]\npre_a = "step pre"\na = {cmd = ["step", "a"]}\n',
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm test", "pretest, test, posttest"),
        ("npm t --ignore-scripts -- -u", "test -u"),
        ("pnpm test --watch", "pretest, test --watch, posttest"),
        ("bun test", ""),
        ("bun run gen:a", "gen:a"),
        ("node --run test", "test"),
        ("npm run clean --stage=qa --dry-run", "root qa"),
        ("npm run -s ci", "gen:a, gen:b"),
        ("npm gen:a", ""),
        ("npm run me", ""),
        ("npm run all", "gen:a, gen:b"),
        ("npm run both", "gen:a, gen:b, c"),
        ("npm ci", "postinstall"),
        ("yarn", "postinstall"),
        ("yarn --version", ""),
        ("yarn add left-pad", ""),
        ("npm install left-pad", ""),
        ("pnpm install --ignore-scripts", ""),
        ("npm publish", "prepublishOnly"),
        ("cd src && npm run gen:a", "gen:a"),
        ("cd packages/unseen && npm run clean", ""),
        ("npm --prefix packages/cms run at", f"{PROJECT}/packages/cms"),
        ("pnpm -C packages/cms clean", "cms"),
        ("yarn --cwd packages/web clean", "web"),
        ("npm run clean -w packages/web", "web"),
        ("npm run clean --workspace=@acme/cms", "cms"),
        ("npm run clean -ws", "cms, web"),
        ("pnpm -r clean", "cms, web"),
        ("pnpm run -r clean", "cms, web"),
        ("pnpm --filter site run clean", "web"),
        ("pnpm -F '@acme/*' -F '!cms' clean", "web"),
        ("pnpm -F './packages/c*' clean", "cms"),
        ("pnpm -F unseen clean", ""),
        ("cd packages/web && pnpm -F cms... clean", "cms"),
        ("cd packages/web && pnpm -w gen:a", "gen:a"),
        ("bun --filter @acme/cms clean", "cms"),
        ("yarn workspace @acme/cms run clean", "cms"),
        ("yarn workspaces foreach -A --exclude @acme/cms run clean", "web"),
        ("yarn workspaces run clean", "cms, web"),
        ("npx turbo run clean --filter=@acme/cms", "cms"),
        ("pnpm turbo clean", "cms, web"),
        ("turbo run clean --dry=json", ""),
        ("nx run cms:clean", "cms"),
        ("nx clean site", "web"),
        ("nx run-many -t clean,at --exclude site", f"cms, {PROJECT}/packages/cms"),
        ("yarn lerna run clean --scope @acme/site", "web"),
        ("composer install", "wipe shop"),
        ("composer install --no-scripts", ""),
        ("composer fresh", "wipe shop, other"),
        ("composer run-script other -- -f", "other -f"),
        ("deno task b", "a, b"),
        ("mise run b", "a, b, c"),
        ("mise run -n b", ""),
        ("poetry run poe b", "a, b"),
        ("pdm run a -x", "pre, a -x"),
    ],
)
def test_what_a_script_runs(command, expected):
    for files in as_saved(FILES):
        assert said(command, files) == expected


def test_commands_carry_their_file_and_line():
    origins = [str(each.origin) for each in steps("pnpm -F cms clean; mise a", FILES)]
    assert origins == ["packages/cms/package.json, line 5", "mise.toml, line 2"]


@pytest.mark.parametrize(
    "text",
    [
        '"db:reset": "step reset",',
        '    "db:reset": "step reset"\n  },\n  "dependencies": {\n    "a": "1',
        '"scripts": {\n"db:reset": "step reset",',
        '{"token": [masked], "scripts": {"db:reset": "step reset", "cut": "step \\',
    ],
)
def test_a_piece_of_a_manifest(text):
    assert said("npm run db:reset; npm run cut", {"package.json": text}) == "reset"
