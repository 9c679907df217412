import pytest

from audit.redaction.personal import PERSONAL
from audit.redaction.redactor import PART_LIMIT, Redactor


def redacted(value, kinds=tuple(PERSONAL)):
    return Redactor("org", personal=kinds).part("input", value)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("card", "4111111111111111"),
        ("card", "4111 1111 1111 1111"),
        ("card", "5555-5555-5555-4444"),
        ("card", "3782 822463 10005"),
        ("card", "6011111111111117"),
        ("ssn", "536-90-4399"),
        ("iban", "DE89370400440532013000"),
        ("iban", "GB82 WEST 1234 5698 7654 32"),
        ("iban", "nl91abna0417164300"),
        ("email", "ana.b+x@mail.example.co.uk"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "In 2027 {} 12 to me", "a\n{}.", "x={}&y", '"{}",'])
def test_each_kind_is_found(kind, value, around):
    assert redacted(around.format(value)) == around.format(f"[redacted:{kind}]")
    assert redacted(value, tuple(set(PERSONAL) - {kind})) == value


@pytest.mark.parametrize(
    "text",
    [
        "4111111111111112",
        "1798871024000006",
        "0.4111111111111111",
        "a4111111111111111",
        "550e8400-4111-1111-1111-111100000000",
        "000-12-3456 666-12-3456 2027-01-0200 536904399",
        "DE89370400440532013001",
        "git@github.com:acme/web.git",
        "react@18.2.0 logo@2x.png @types/node",
        "https://me@example.com/a",
        "scp a me@example.com:/srv",
    ],
)
def test_lookalikes_are_kept(text):
    assert redacted(text) == text


def test_numbers_labels_and_a_value_across_the_cut():
    assert redacted({"n": 4111111111111111, "m": 7}) == {"n": "[redacted:card]", "m": 7}
    assert redacted("SSN: 536904399") == "SSN: [redacted:ssn]"
    assert "4111" not in redacted(" " * (PART_LIMIT - 12) + "4111111111111111 and more")


def test_personal_data_is_no_secret():
    redactor = Redactor("org", personal=("email",))
    assert redactor.part("input", "ana@example.com") == "[redacted:email]"
    assert not redactor.notes
