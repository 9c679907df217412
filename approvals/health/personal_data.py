"""What an erasure does to the service's health."""

from approvals.health.models import Heartbeat, Incident, Tick
from audit.erasure.registry import exempt

exempt(Heartbeat, Incident, Tick, why="They are about the service's own processes.")
