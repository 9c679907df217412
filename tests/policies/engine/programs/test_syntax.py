import shlex

import pytest

from policies.engine.programs import parse_command


def parsed(text):
    command = parse_command(shlex.split(text))
    return command.program, command.args, command.flags


@pytest.mark.parametrize(
    "spellings",
    [
        ("rm -rf a", "/bin/rm a -f -R", "RM.exe --recursive --force a", "rm --rec --for -- a"),
        ("git commit -anm x", "git commit --no-veri --all --message=x", "git commit -mx -a -n"),
        ("git push -n", "git push --dry-run"),
        ("git -C a add -f b", "git -C a stage b --force"),
        ("docker volume rm -f a", "docker volume remove a --force"),
        ("kubectl -n a delete b", "kubectl delete b --namespace=a", "kubectl delete -n=a b"),
        ("terraform apply -auto-approve", "terraform apply --auto-approve"),
        ("unheard-of -ab --c=d", "unheard-of --c=d -b -a"),
    ],
)
def test_spellings_of_one_command_read_alike(spellings):
    first, *others = map(parsed, spellings)
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    ("text", "args", "flags"),
    [
        ("git commit -m --no-verify", ("commit",), {"--message": ("--no-verify",)}),
        ("git commit -mn", ("commit",), {"--message": ("n",)}),
        ("git commit -uno", ("commit",), {"--untracked-files": ("no",)}),
        ("git cherry-pick -n a", ("cherry-pick", "a"), {"--no-commit": ()}),
        ("git -c a=b switch -c d", ("switch",), {"-c": ("a=b",), "--create": ("d",)}),
        ("git push --forc", ("push",), {"--forc": ()}),
        ("git checkout -- -f", ("checkout", "-f"), {}),
        ("docker exec -u a b rm -f c", ("exec", "b", "rm", "-f", "c"), {"--user": ("a",)}),
        ("docker compose down -v", ("compose", "down"), {"--volumes": ()}),
        ("python -m a -c b", ("-c", "b"), {"-m": ("a",)}),
        ("jq --arg a b . c", (".", "c"), {"--arg": ("a", "b")}),
        ("head -20 a", ("a",), {"-20": ()}),
    ],
)
def test_flags_and_operands(text, args, flags):
    assert parsed(text)[1:] == (args, flags)
