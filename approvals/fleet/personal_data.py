"""What an erasure does to machines and their denials."""

from approvals.fleet.models import Denial, DeviceCode, Job, Machine, TrustRule
from audit.erasure.registry import covers, delete_theirs, exempt

covers(Denial, "org_id", person=delete_theirs())
exempt(DeviceCode, why="It goes with its member. Until it is answered it is nobody's.")
covers(TrustRule, "account__organization_id")
covers(Job, "token__member__organization_id")
exempt(Machine, why="It goes with its token, and so with its member.")
