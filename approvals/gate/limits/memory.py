"""Bounds the memory that the bodies of calls take while they are read, wait or are decided."""

from approvals.gate.limits.limiter import Limiter
from approvals.gate.request import Request

#: How many bytes of large bodies an organization may have in hand, and all of them together.
ORG_BYTES, GATE_BYTES = 128 << 20, 256 << 20
#: Each organization may have this much, whatever the others hold.
ASSURED_BYTES = 1 << 20


class BodyMemory(Limiter):
    """An ordinary small call reserves nothing."""

    def __init__(self) -> None:
        super().__init__(ORG_BYTES, GATE_BYTES, ASSURED_BYTES)

    def reserve(self, request: Request, size: int) -> bool:
        if size > request.reserved:
            if not self.try_take(request.caller.org_id, size - request.reserved):
                return False
            request.reserved = size
        return True

    def release(self, request: Request) -> None:
        if request.reserved:
            self.give_back(request.caller.org_id, request.reserved)
            request.reserved = 0
