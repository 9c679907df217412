from datetime import timedelta

from django.db import models
from django.utils import timezone

#: How long a repeat gets the first answer itself, which can show a secret.
ANSWER_LIFE = timedelta(minutes=10)


class Receipt(models.Model):
    """A POST that is being carried out, or has been."""

    #: A keyed digest of the whole request.
    id = models.CharField(primary_key=True, max_length=64)
    #: A keyed digest of the page that it came from, or of its `Idempotency-Key`.
    origin = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)
    done = models.BooleanField(default=False)
    #: Opens only with the request itself, which is not stored.
    sealed_answer = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.id
