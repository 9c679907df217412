from celery import shared_task
from django.utils import timezone

from frontend.submissions.models import ANSWER_LIFE, Receipt


@shared_task(name="submissions.expire")
def expire() -> None:
    now = timezone.now()
    Receipt.objects.filter(expires_at__lt=now).delete()
    Receipt.objects.filter(at__lt=now - ANSWER_LIFE).exclude(sealed_answer="").update(
        sealed_answer=""
    )
