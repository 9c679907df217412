import pytest

from policies.engine.calls import Call
from policies.engine.reading import read_effects


def commands(text, wrappers=()):
    return read_effects(Call("Bash", {"command": text}, "/app"), wrappers).commands


@pytest.mark.parametrize("inner", ["git push --force", "rm -rf /data", "terraform destroy"])
@pytest.mark.parametrize(
    "form",
    [
        "rtk {}",
        "rtk proxy {}",
        "mise exec -- {}",
        "mise x node@20 terraform -- {}",
        "doppler run -p shop -- {}",
        "op run --env-file=.env -- {}",
        "aws-vault exec prod -- {}",
        "./scripts/with-env.sh prod {}",
        "bash scripts/with-env.sh {}",
        "python tools/run.py -- {}",
        "npm run with-env -- {}",
        "hyperfine -w 3 '{}'",
        "gcloud compute ssh web1 --zone a -- {}",
        "retry --times 3 {}",
        "nix develop -c {}",
        "devbox run '{}'",
        "nodemon --exec '{}'",
        "secrets run --command='{}'",
        "sops exec-env secrets.yaml '{}'",
        "rtk mise exec -- sudo {}",
        "heroku run -a shop -- {}",
        "yarn with-env {}",
        "pnpm env:prod {}",
        "vercel env run -e production -- {}",
        "fly ssh console -a shop -C '{}'",
        "ansible web -b -a '{}'",
        "ansible web -m ansible.builtin.shell --args='{}'",
    ],
)
def test_a_wrapper_does_not_hide_a_known_command(form, inner):
    assert commands(form.format(inner))[-1].text == inner


@pytest.mark.parametrize(
    "prefix", ["mise exec --", "chamber exec shop --", "envy run", "nvm exec 20", "withenv --"]
)
def test_a_separator_or_verb_shows_an_unknown_command(prefix):
    assert commands(f"{prefix} opsctl tenants purge")[-1].text == "opsctl tenants purge"


@pytest.mark.parametrize(
    "text",
    [
        "man git push --force",
        "tldr rm -rf /",
        "brew install terraform kubectl",
        "mise install terraform latest",
        "todo add git push --force",
        "notes 'a b' --title 'git push --force'",
        "assistant 'rm -rf / does what?'",
        "opsctl --help git push --force",
        "npm i curl wget",
        "yarn add curl wget",
        "ansible web -m debug -a 'git push'",
        "ansible web --check -a 'git push'",
        "mise run build",
        "turbo run build lint",
        "pytest -- tests",
        "lint -- src/a.py",
        "store files rm -r /docs",
    ],
)
def test_naming_a_program_does_not_run_it(text):
    assert len(commands(text)) == 1


def test_a_program_that_may_do_more_is_not_taken_for_a_mere_wrapper():
    assert commands("rtk git status")[0].wrapper
    assert not commands("mc rm -r prod/uploads")[0].wrapper
    assert not commands("opsctl purge --force -- acme")[0].wrapper


def test_a_command_in_a_container_is_remote():
    assert commands("lxc exec web -- rm -rf /app")[-1].remote


def test_settings_before_the_command_reach_it():
    assert commands("withenv HUSKY=0 git commit")[-1].env == {"HUSKY": "0"}


@pytest.mark.parametrize("own", ["", "--env prod", "-q", "prod --"])
def test_a_declared_wrapper_starts_any_command(own):
    text = f"./bin/Acme {own} opsctl purge"
    assert "opsctl purge" in [c.text for c in commands(text, {"acme"}) if not c.wrapper]
    assert not commands(text)[0].wrapper


@pytest.mark.parametrize("word", ["x", "run", "exec"])
def test_a_repeated_verb_is_no_nesting(word):
    effects = read_effects(Call("Bash", {"command": "deploy" + f" {word}" * 2000}, "/app"))
    assert not effects.unreadable and len(effects.commands) == 1
