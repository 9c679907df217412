"""Where a path really leads, given the links that a session has made or seen."""

from collections.abc import Mapping

_MOST_HOPS = 8
_LONGEST_PATH = 4096


def follow(links: Mapping[str, str], path: str, last: bool = True) -> str:
    """Without `last`, a path that is itself a link stays as it is, as it does for `rm`."""
    if len(path) > _LONGEST_PATH:
        return path
    for _ in range(_MOST_HOPS):
        end = len(path) if last else path.rfind("/")
        while end > 0 and path[:end] not in links:
            end = path.rfind("/", 0, end)
        if end <= 0:
            break
        path = links[path[:end]].rstrip("/") + path[end:] or "/"
    return path
