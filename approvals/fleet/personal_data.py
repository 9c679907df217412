"""What an erasure does to machines and their denials."""

from approvals.fleet.models import Denial, DeviceCode
from audit.erasure.registry import covers, delete_theirs, exempt

covers(Denial, "org_id", person=delete_theirs())
exempt(DeviceCode, why="It goes with its member. Until it is answered it is nobody's.")
