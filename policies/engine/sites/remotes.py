"""Whether a repository is with the same people as the project's own."""

import re

from policies.engine.checkouts import reported
from policies.engine.history import History
from policies.engine.sites.site import Site, repos_of

#: A push to these is a deploy, or stays on the machine or the company's network.
_NO_STRANGER = re.compile(
    r"localhost|[^.]+|(?:127|10|192\.168)\.[\d.]+"
    r"|.*\.(?:internal|corp|lan|local|test|heroku\.com|azurewebsites\.net|wpengine\.com)"
)
_COUNTRY_LEVELS = ("co", "com", "org", "ac", "gov", "net")


def is_own_remote(site: Site, history: History) -> bool | None:
    """None while either the project's own remote or the one in question is unknown."""
    own = list(reported(history.context).remotes.values())
    for checkout in (site.checkout, *history.checkouts.values()):
        own += [checkout.former_origin or repos_of(checkout, "origin")[0]]
    owners = {name for repo in own if repo for name in _owners(repo)}
    repos = [repo for repo in site.repos if repo]
    if not (owners and repos):
        return None
    return all(
        _NO_STRANGER.fullmatch(repo.partition("/")[0]) or not owners.isdisjoint(_owners(repo))
        for repo in repos
    )


def _owners(repo: str) -> list[str]:
    """The name in the host's domain, and the account there: `github` and `acme`."""
    host, *path = repo.split("/")
    labels = [label for label in host.split(".")[:-1] if label not in _COUNTRY_LEVELS]
    return [*(labels[-1:] or [host]), *path[:-1][:1]]
