from django.db import models

from policies.tenants.models import Organization


class Onboarding(models.Model):
    """An organization's first-run state. Most have no row, which means the defaults."""

    organization = models.OneToOneField(Organization, models.CASCADE, primary_key=True)
    #: `hookgate demo` made it, and everything in it is made up.
    demo = models.BooleanField(default=False)
    checklist_hidden = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"onboarding of {self.organization}"
