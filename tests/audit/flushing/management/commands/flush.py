from django.core.management.commands import flush

from tests.audit.tampering import unguarded


class Command(flush.Command):
    def handle(self, **options):
        with unguarded():
            super().handle(**options)
