"""What an erasure does to the overview's totals."""

from audit.erasure.registry import covers, delete_theirs
from audit.rollups.models import Checkup, Sighting, TimeTotal, VerdictTotal

# The organization's own totals are other rows, and stay.
for model in (VerdictTotal, TimeTotal, Sighting, Checkup):
    covers(model, "org_id", person=delete_theirs())
