"""Whether a secret goes out as a credential, to the provider that issued it."""

import re
from collections.abc import Sequence

from policies.engine.effects import UNKNOWN
from policies.engine.outbound.texts import Route, Sending
from policies.engine.programs.run import host_of

#: By the first word of a secret's kind: its provider's domains, and its programs. One that is not
#: listed goes by that word, as `linear-key` does for linear.app and the program `linear`.
_PROVIDERS = {
    "aws": ("amazonaws.com amazonaws.com.cn amazon.com", "s3cmd rclone mc sam cdk"),
    "github": ("github.com githubusercontent.com ghcr.io ghe.com githubcopilot.com", "gh hub"),
    "gitlab": ("gitlab.com", "glab"),
    "slack": ("slack.com slack-gov.com", ""),
    "discord": ("discord.com discordapp.com", ""),
    "anthropic": ("anthropic.com claude.com", "claude ant"),
    # Several providers of models issue keys of this shape.
    "openai": ("openai.com openrouter.ai deepseek.com moonshot.ai aliyuncs.com", "codex"),
    "xai": ("x.ai", "grok"),
    "stripe": ("stripe.com", ""),
    "google": ("googleapis.com google.com gcr.io pkg.dev firebaseio.com", "gcloud gemini firebase"),
    "npm": ("npmjs.org npmjs.com yarnpkg.com", "pnpm yarn bun"),
    "pypi": ("pypi.org", "twine uv poetry hatch flit pdm"),
    "docker": ("docker.com docker.io", "podman"),
    "huggingface": ("huggingface.co hf.co huggingface.cloud hf.space", "hf"),
    "azure": ("microsoftonline.com microsoft.com azure.com windows.net", "az"),
    "atlassian": ("atlassian.com atlassian.net bitbucket.org", "jira acli confluence"),
    "shopify": ("shopify.com myshopify.com", ""),
    "databricks": ("databricks.com azuredatabricks.net", ""),
    "vault": ("hashicorp.cloud", "bao"),
    "terraform": ("terraform.io", "tofu"),
    "square": ("squareup.com squareupsandbox.com", ""),
    "rubygems": ("rubygems.org", "gem"),
    "digitalocean": ("digitalocean.com", "doctl"),
    "planetscale": ("planetscale.com psdb.cloud", "pscale"),
    "alibaba": ("aliyuncs.com alibabacloud.com", "aliyun ossutil"),
    "artifactory": ("jfrog.io", "jf jfrog"),
    "brevo": ("brevo.com sendinblue.com", ""),
    "fly": ("fly.io machines.dev", "flyctl"),
    "frameio": ("frame.io", ""),
    "intra42": ("42.fr", ""),
    "sonar": ("sonarcloud.io sonarqube.us", "sonar-scanner"),
    "teams": ("office.com", ""),
}
#: Providers that companies run themselves, under the product's name.
_SELF_HOSTED = (
    *("gitlab", "vault", "grafana", "sentry"),
    *("artifactory", "sonar", "octopus", "sourcegraph"),
)
#: Kinds that were found by what stands around them.
BY_SURROUNDINGS = ("password", "url-password", "auth-header")
#: Nothing in these says who issued them.
_ANYONES = (*BY_SURROUNDINGS, "jwt", "custom", "hookgate-token", "openshift-token")

_FIELD = (
    r"(?:(?:access|refresh|id|auth|api|private|client|app|bot|subscription)[_-]?)?"
    r"(?:token|key|secret|pass(?:word|wd)?|pwd|jwt|assertion|auth)|x-amz-[\w-]+|awsaccesskeyid"
)
_HEADER = r"[\w-]{0,40}(?:auth(?:orization)?|token|key|secret|cookie|password)"
_IS_FIELD = re.compile(rf"(?i)-{{0,2}}(?:{_FIELD}|{_HEADER}|user|oauth2-bearer)|-[upa]")
_IS_HEADER = re.compile(rf"(?i){_HEADER}: ?[^\n]*")
_GIT_HEADER = re.compile(r"(?i)http\.\S{0,200}extraheader=authorization:")
_HEADER_FLAGS = ("-h", "--header", "-headers", "headers", "-b", "--cookie")
_IN_FORM = re.compile(rf"""(?i)(?:(?:^|[?&])(?:{_FIELD})==?|(?<!\\)"(?:{_FIELD})" ?: ?")\Z""")
_IN_CODE = re.compile(
    r"""(?i)(?:(?:token|key|secret|passw|auth)\w{0,20}["']?\]?\s{0,3}[:=,(]\s{0,3}"""
    r"""(?:\(?["'][^"'\n]{0,80}["'], ?)?|\w\()f?["'`](?:(?:bearer|token|basic|bot) )?\Z"""
)
_USER = re.compile(r"([a-z][\w+:.-]{0,30})://[^\s/@]{0,200}\Z")
_WEB_SCHEME = re.compile(r"(?:git\+)?(?:https?|s?ftps?|smtps?|imaps?|wss?|socks\w*)")
#: A webhook's address is the secret, and Telegram takes its token in the path.
_IN_PATH = re.compile(r"https://(?:api\.telegram\.org/(?:file/)?bot|[\w-]{1,63}\.)?")
_VAULT = re.compile(r"https?://vault[.-][^/]*/v1/")
#: Flags and fields whose value is a message, whatever it looks like.
_SAID = frozenset(
    prefix + word
    for word in ("body", "text", "message", "content", "comment", "query", "data", "b", "m", "d")
    for prefix in ("", "-", "--")
)


def is_credential(
    kind: str, sending: Sending, name: str, before: str, rest: str, remotes: Sequence[str]
) -> bool:
    """`name` is the text's flag or field. `rest` starts with the secret, and `before` leads to it.

    `remotes` are the repositories of the session, whose hosts may be a company's own code host.
    """
    route, hosts = sending.route, sending.hosts
    if route is Route.TEXT:
        return False
    if route is Route.STORE or (route is Route.LOGIN and kind in BY_SURROUNDINGS):
        return True
    if route is Route.REQUEST and _is_for_vault(sending):
        return True
    if user := _USER.search(before):
        alone = not user.start() and name.lower() not in _SAID
        if route is Route.CODE or (alone and _WEB_SCHEME.fullmatch(user[1])):
            return _issued_by(kind, host_of(user[0] + rest), remotes)
    if not _stands_as_credential(route, name, before):
        return False
    if kind in _ANYONES:
        return True
    if hosts:
        fits = (_issued_by(kind, host, remotes) for host in hosts)
        return any(fits) if route is Route.CODE else all(fits)
    return route is not Route.REQUEST and _may_take(sending.by, kind)


def _is_for_vault(sending: Sending) -> bool:
    texts = [text[:200].lower() for _, text in sending.texts[:30]]
    return any(map(_VAULT.match, texts)) and any(one.startswith("x-vault-token") for one in texts)


def _stands_as_credential(route: Route, name: str, before: str) -> bool:
    if route is Route.CODE:
        return bool(_IN_CODE.search(before) or _IN_FORM.search(before))
    if (
        _IS_FIELD.fullmatch(name[-100:].rpartition(":")[2])
        and before.count(" ") <= 1
        and "\n" not in before
    ):
        return True
    if name == "-c" and _GIT_HEADER.match(before):
        return True
    if name.lower() in _HEADER_FLAGS:
        return bool(_IS_HEADER.match(before) or _IN_CODE.search(before) or "cookie" in name)
    if route is not Route.REQUEST or (name == "url" and _USER.match(before)):
        # A service's program may be given an address, such as a database's.
        return bool(_USER.match(before)) and name.lower() not in _SAID and name != "<"
    if name.lower() in ("query", "prompt"):
        return False
    as_item = not name and _IS_HEADER.fullmatch(before)  # as HTTPie takes a header
    return bool(as_item or _IN_FORM.search(before) or _IN_PATH.fullmatch(before))


def _issued_by(kind: str, host: str, remotes: Sequence[str]) -> bool:
    """A host in a variable, such as `$VAULT_ADDR`, is taken to be the one that it is meant for."""
    if kind in _ANYONES or host == UNKNOWN:
        return True
    provider, labels = kind.partition("-")[0], host.split(".")
    own_code_host = provider in ("github", "gitlab") and host not in ("github.com", "gitlab.com")
    if own_code_host and any(remote.startswith(f"{host}/") for remote in remotes):
        return True
    if provider in _SELF_HOSTED and labels[0] == provider and "com" not in labels[1:-1]:
        return True
    if provider not in _PROVIDERS:
        return labels[-2:-1] == [provider]
    return any(f".{host}".endswith(f".{domain}") for domain in _PROVIDERS[provider][0].split())


def _may_take(program: str, kind: str) -> bool:
    """Any program may be a provider's client, unless it is known as another's."""
    words = set(re.split(r"[\W_]+", program[:200].lower()))
    owners = [
        provider
        for provider, (_, programs) in _PROVIDERS.items()
        if not words.isdisjoint([provider, *programs.split()])
    ]
    return not owners or kind.partition("-")[0] in owners
