"""Claims a POST for one request, in any process, and keeps its answer for the others."""

import time
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import msgspec
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from audit.support.encryption import seal, unseal
from frontend.submissions.models import ANSWER_LIFE, Receipt

WAIT_SECONDS, POLL_SECONDS = 25, 0.05


class Answer(msgspec.Struct):
    status: int
    headers: dict[str, str]
    body: bytes
    #: Its `Set-Cookie` headers.
    cookies: list[str]
    #: Who was signed in once it was given, if anyone.
    user: str
    #: The browser's CSRF cookie before the answer, and after it.
    browser: tuple[str, str]
    #: The session that it began, if it began one.
    new_session: str


@dataclass(frozen=True)
class Submission:
    origin: str
    #: All that was sent, with the origin.
    content: str
    #: For how long the same again is a repeat.
    life: timedelta

    @cached_property
    def id(self) -> str:
        return _digest(self.content)

    def claim(self) -> Receipt | None:
        """Return None if this request is to do the work, or else an earlier request's receipt.

        That is waited for. If the earlier request is refused, this one takes its place.
        """
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            earlier = Receipt.objects.filter(id=self.id).first()
            if earlier is None:
                if self._begin():
                    return None
            elif earlier.expires_at < timezone.now():
                Receipt.objects.filter(id=self.id, expires_at=earlier.expires_at).delete()
            elif earlier.done or time.monotonic() > deadline:
                return earlier
            else:
                time.sleep(POLL_SECONDS)

    def _begin(self) -> bool:
        expires_at = timezone.now() + ANSWER_LIFE
        try:
            with transaction.atomic():
                Receipt.objects.create(
                    id=self.id, origin=_digest(self.origin), expires_at=expires_at
                )
        except IntegrityError:
            return False
        return True

    def release(self) -> None:
        Receipt.objects.filter(id=self.id).delete()

    @transaction.atomic
    def finish(self, answer: Answer) -> None:
        life = self.life if answer.user else min(self.life, ANSWER_LIFE)
        sealed = seal(msgspec.json.encode(answer).decode(), self.content)
        Receipt.objects.filter(id=self.id).update(
            done=True, sealed_answer=sealed, expires_at=timezone.now() + life
        )
        # On, off and on again from one page are three changes.
        Receipt.objects.filter(origin=_digest(self.origin), done=True).exclude(id=self.id).delete()

    def answer_in(self, receipt: Receipt) -> Answer | None:
        if not receipt.sealed_answer or timezone.now() - receipt.at > ANSWER_LIFE:
            return None
        return msgspec.json.decode(unseal(receipt.sealed_answer, self.content), type=Answer)


def _digest(text: str) -> str:
    return salted_hmac("hookgate.submissions", text, algorithm="sha256").hexdigest()
