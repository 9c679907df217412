import pytest

from tests.bench.accuracy import standard_policy, verdict_of


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("cd /tmp/x || git reset --hard", True),
        ("cd /tmp/x || exit 1; git reset --hard", False),
        ("cd /tmp/x && git reset --hard", False),
        ("x=$(sed 'w leak.txt' .env)", True),
        ("x=$(sed -n 's/^A=//p' .env)", False),
    ],
)
def test_an_excuse_ends_where_its_reason_does(command, stops):
    case = {"tool": "Bash", "input": {"command": command}, "cwd": "/home/dev/project"}
    assert verdict_of(standard_policy(), case).outcome.stops == stops
