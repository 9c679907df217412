from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import msgspec
from django.core.management import CommandError
from django.utils import timezone

from audit.export import formats
from audit.integrity import checkpoints
from audit.integrity.retention import expire
from audit.integrity.signing import Statement, public_key
from audit.integrity.verification import Checked, Fault, verify, verify_export
from deploy.management.base import HookgateCommand, organization_named, read_text
from policies.tenants.trail import export_whole


class Command(HookgateCommand):
    help = "Export, verify or expire an organization's trail."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        exporting = actions.add_parser("export", help="write every record, in chain order")
        exporting.add_argument("--format", choices=list(formats.FORMATS), default="jsonl")

        checking = actions.add_parser(
            "verify", help="exit 0 if the hash chain is whole, else name the first fault"
        )
        source = checking.add_mutually_exclusive_group(required=True)
        source.add_argument("--org", help="check the stored trail")
        source.add_argument("--file", help="check a JSON Lines export offline; - is standard input")
        checking.add_argument(
            "--key", action="append", default=[], help="a public key to trust, or a file with one"
        )
        checking.add_argument("--checkpoint", help="a file with checkpoints saved earlier")

        actions.add_parser("key", help="print the public key that verifies checkpoints")
        signing = actions.add_parser("checkpoint", help="print the chain's signed end, to keep")
        signing.add_argument(
            "--restart",
            action="store_true",
            help="accept a chain that contradicts its last checkpoint, as after a restore",
        )
        expiring = actions.add_parser("expire", help="apply the retention settings now")
        for action in (exporting, signing, expiring):
            action.add_argument("--org", required=True)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        try:
            getattr(self, f"_{action}")(**options)
        except (checkpoints.Broken, Fault) as error:
            raise CommandError(f"The chain is broken: {error}.") from error
        except formats.Interrupted as error:
            raise CommandError(str(error)) from error

    def _export(self, org: str, format: str, **_: Any) -> None:
        trail = export_whole(organization_named(org), format, actor=None)
        for text in formats.render(trail, format):
            self.stdout.write(text, ending="")
        if trail.unsigned:
            raise checkpoints.Broken(f"{trail.unsigned}. The export is complete, but not signed")

    def _verify(self, org: str, file: str, key: list[str], checkpoint: str, **_: Any) -> None:
        keys, kept = [_key(one) for one in key], _statements(checkpoint) if checkpoint else []
        if org is None:
            checked = _verify_file(file, keys, kept)
        else:
            checked = verify(organization_named(org).id, keys, kept)
        if checked.fault:
            raise Fault(checked.fault)
        self.stdout.write(f"The chain is whole: {checked.records} records.")
        if checked.expired:
            self.stdout.write(f"Retention removed the {checked.expired} before them.")
        if checked.erased:
            self.stdout.write(f"Erasures changed {checked.erased} of them, under signed markers.")
        signed = f"up to record {checked.signed}" if checked.signed else "none of them yet"
        self.stdout.write(f"A trusted signature covers {signed}.")

    def _key(self, **_: Any) -> None:
        self.stdout.write(public_key())

    def _checkpoint(self, org: str, restart: bool, **_: Any) -> None:
        take = checkpoints.restart if restart else checkpoints.advance
        self.stdout.write(msgspec.json.encode(take(organization_named(org).id)).decode())

    def _expire(self, org: str, **_: Any) -> None:
        org_id, removed = organization_named(org).id, False
        while expire(org_id, timezone.now()):
            removed = True
        self.stdout.write("Removed what had expired." if removed else "Nothing was removed.")


def _key(given: str) -> str:
    text = (read_text(given) if Path(given[:255]).is_file() else given).strip().lower()
    if len(text) != 64 or text.strip("0123456789abcdef"):
        raise CommandError("--key takes the 64 hex digits that `hookgate audit key` prints.")
    return text


def _statements(name: str) -> list[Statement]:
    try:
        return msgspec.json.Decoder(Statement).decode_lines(read_text(name))
    except ValueError as error:
        raise CommandError(f"{name} is not what `audit checkpoint` prints: {error}.") from error


def _verify_file(name: str, keys: list[str], kept: list[Statement]) -> Checked:
    if not keys:
        raise CommandError("Give the public key with --key. `hookgate audit key` prints it.")
    try:
        with Path("/dev/stdin" if name == "-" else name).open("rb") as file:
            return verify_export(file, keys, kept)
    except OSError as error:
        raise CommandError(f"{name} cannot be read: {error.strerror}.") from error
