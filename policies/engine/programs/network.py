"""Programs that reach other hosts, and what they send."""

import posixpath
import re

from policies.engine.checkouts import standing
from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.programs.copying import mirror_into, transfer
from policies.engine.programs.run import Program, Run, host_of
from policies.engine.programs.syntax import Syntax

_FORM_FILE = re.compile(r'[^=]*=[@<]"?([^;"]*)')
_KEY = re.compile(r"\w\w")
_HTTPIE_FILE = re.compile(r"[^=:@]*(?::?=)?@(.+)")
_PUT = re.compile(r"^[ \t]*m?put[ \t]+(?:-\w+[ \t]+)?(\S+)", re.M)
_ADDRESS = re.compile(r"(?:--[\w-]+=)?((?:git\+)?(?:https?|ssh|oci)://.+)")
#: Package managers, which fetch from any address that they are given.
INSTALLERS = {"npm", "pnpm", "yarn", "bun", "pip", "pip3", "pipx", "uv", "gem", "cargo", "helm"}
_MIRRORS = (
    *("-d", "--delete", "--delete-removed", "--delete-destination"),
    "--delete-unmatched-destination-objects",
)
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


def reach_addresses(run: Run) -> None:
    for word in run.words:
        if address := _ADDRESS.match(word):
            run.reach(address[1])


def _load(run: Run, *flags: str) -> None:
    for path in run.values(*flags):
        run.read(path, How.LOAD)


def _hidden_in(run: Run, *flags: str) -> str:
    """File contents that go out inside these flags' values, such as a header."""
    text = "".join(run.values(*flags))
    return text if run.ledger.files_in(text) else ""


def _fetch(run: Run, url: str, sent: str) -> str:
    if url.lower().startswith("file://"):
        return run.read(url[len("file://") :])
    return run.reach(url, sent)


def _file_name(url: str) -> str:
    path = url.partition("?")[0].partition("://")[2] or url
    return posixpath.basename(path.partition("/")[2]) or "index.html"


def _curl(run: Run) -> str:
    _load(run, "--config", "--cert", "--key", "--netrc-file")
    parts = [
        *run.values("--data-raw", "--form-string"),
        _hidden_in(run, "--header", "--user", "--user-agent", "--cookie"),
    ]
    for value in run.values("--data", "--data-binary", "--json"):
        parts.append(run.upload(value[1:]) if value[:1] == "@" else value)
    for value in run.values("--data-urlencode"):
        name, at_sign, path = value.partition("@")
        parts.append(run.upload(path) if at_sign and "=" not in name else value)
    for value in run.values("--form"):
        parts.append(run.upload(found[1]) if (found := _FORM_FILE.match(value)) else value)
    parts += [run.upload(value[1:]) for value in run.values("--header") if value[:1] == "@"]
    parts += [
        run.upload("-" if path == "." else path) or UNKNOWN for path in run.values("--upload-file")
    ]
    sent = run.ledger.derived("".join(parts)) * any(parts)
    targets, outputs = run.values("--output"), []
    for at, url in enumerate([*run.args, *run.values("--url")]):
        response = _fetch(run, url, sent)
        unnamed = _file_name(url) if run.has("--remote-name") else "-"
        target = targets[at] if at < len(targets) else unnamed
        if target in ("-", "/dev/stdout"):
            outputs.append(response)
        else:
            run.write(posixpath.join(run.value("--output-dir"), target), response)
    for proxy in filter(None, run.values("--proxy")):
        run.reach(proxy, sent)
    for path in run.values("--dump-header", "--cookie-jar"):
        run.write(path)
    return "".join(outputs)


def _wget(run: Run) -> str:
    files = map(run.upload, run.values("--post-file", "--body-file"))
    sent = "".join([*run.values("--post-data", "--body-data"), *files, _hidden_in(run, "--header")])
    target, outputs = run.value("--output-document"), []
    if target and run.command and run.command.program == "aria2c":
        target = posixpath.join(run.value("--directory-prefix"), target)
    for url in run.args:
        response = _fetch(run, url, sent and run.ledger.derived(sent))
        if target in ("-", "/dev/stdout"):
            outputs.append(response)
        elif not run.has("--spider"):
            run.write(
                target or posixpath.join(run.value("--directory-prefix"), _file_name(url)), response
            )
    return "".join(outputs)


def _httpie(run: Run) -> str:
    url, *items = run.args[bool(run.args) and run.args[0].upper() in _METHODS :] or ("",)
    parts = [run.stdin, *run.values("--raw")]
    for item in items:
        if found := _HTTPIE_FILE.fullmatch(item):
            parts.append(run.upload(found[1]))
        elif "==" not in item and ("=" in item or run.ledger.files_in(item)):
            parts.append(item)
    response = run.reach(url, "".join(parts)) if url else UNKNOWN
    for path in run.values("--output"):
        run.write(path, response)
    return response


def _netcat(run: Run) -> str:
    host = UNKNOWN if run.has("--listen") else "".join(run.args[:1])
    response = run.reach(host, run.stdin) if host else UNKNOWN
    if run.has("--exec"):
        run.ledger.mark_executed(response)
    return response


def _socat(run: Run) -> str:
    ends = [
        (kind.lower(), rest.partition(",")[0])
        for kind, _, rest in (a.partition(":") for a in run.args[:2])
    ]
    sent = run.stdin + "".join(run.upload(rest) for kind, rest in ends if kind in ("file", "open"))
    hosts = [rest for kind, rest in ends if kind.startswith(("tcp", "udp", "ssl", "openssl"))]
    response = "".join(run.reach(host, sent) for host in hosts)
    if any(kind in ("exec", "system") for kind, _ in ends):
        run.ledger.mark_executed(response)
    return response


def _ssh(run: Run) -> str:
    _load(run, "-i", "-F")
    if not run.args:
        return UNKNOWN
    address, *words = run.args
    text = " ".join(words)
    response = run.reach(address, run.stdin + text * bool(run.ledger.files_in(text)))
    scope = run.remote_child(host_of(address))
    if words:
        run.script("bash", text, scope)
    elif run.worth_reading(run.stdin):
        run.script("bash", run.stdin, scope, "")
    return response


def _sftp(run: Run) -> str:
    _load(run, "-i")
    batch = run.read(run.value("-b") or "-", How.LOAD) + "\n" + run.value("-e").replace(";", "\n")
    sent = "".join(run.upload(path, recursive=True) for path in _PUT.findall(batch))
    return run.reach(run.args[0], sent) if run.args else UNKNOWN


def _mail(run: Run) -> str:
    sent = run.stdin + "".join(map(run.upload, run.values("--attach")))
    for address in run.args:
        if "@" in address:
            run.reach(address, run.ledger.derived(sent))
    return ""


def _lookup(run: Run) -> str:
    """A name look-up or a ping: what is put into the name goes out."""
    for name in run.args:
        if "." in name or UNKNOWN in name:
            run.reach(name.removeprefix("@"))
    return UNKNOWN


def _bucket_copy(run: Run) -> str:
    """`aws s3 cp`, `gsutil cp`, `gcloud storage cp`, `rclone copy` and their kin."""
    args = run.args[run.args[:1] in (("s3",), ("storage",)) :]
    if run.has("--dryrun", "--dry-run") or not args:
        return UNKNOWN
    verb, *operands = args
    if args[:2] == ("compute", "ssh") and args[2:]:
        text = run.value("--command") or " ".join(args[3:])
        return run.script("bash", text, run.remote_child(args[2]))
    if verb in ("cp", "mv", "sync", "rsync", "copy", "copyto", "move", "put"):
        output = transfer(run, operands, "sync" in verb or run.has("--recursive") or verb == "copy")
        always = verb == "sync" and run.command and run.command.program == "rclone"
        if "sync" in verb and len(operands) > 1 and (always or run.has(*_MIRRORS)):
            mirror_into(run, operands[-1])
        return output
    for path in run.values("--body"):
        run.reach(f"s3://{run.value('--bucket')}", run.upload(path))
    return run.passed_on()


def _az(run: Run) -> str:
    if run.args[:1] == ("storage",) and run.args[-1].startswith("upload"):
        sent = "".join(run.upload(path, True) for path in run.values("--file", "--source"))
        run.reach(f"{run.value('--account-name') or UNKNOWN}.blob.core.windows.net", sent)
    return run.passed_on()


def _gh(run: Run) -> str:
    verb, operands = run.args[:2], run.args[2:]
    files = run.values("--body-file", "--input")
    if verb in (("gist", "create"), ("gist", "new")):
        files += operands or ["-"]
    elif verb in (("release", "upload"), ("release", "create")):
        files += operands[1:]
    if verb[:1] == ("secret",):
        # Putting a secret into the project's own store is what it is for.
        if verb == ("secret", "set") and _is_foreign(run):
            held = "".join(map(run.upload, run.values("--from-file")))
            run.reach("github.com", held + run.stdin + _hidden_in(run, "--body"))
        return UNKNOWN
    sent = "".join(map(run.upload, files)) + _hidden_in(run, "--body", "--field")
    if sent:
        run.reach("gist.github.com" if verb[:1] == ("gist",) else "github.com", sent)
    return run.reach("api.github.com") if verb[:1] == ("api",) else UNKNOWN


def _is_foreign(run: Run) -> bool:
    """Whether `gh` is pointed at the store of someone who does not own the project."""
    ledger, place = run.ledger, run.scope.place
    owner, _, name = run.value("--repo").lower().removesuffix(".git").rpartition("/")
    owner = run.value("--org").lower() or owner.rpartition("/")[2]
    if not owner or UNKNOWN in owner:
        return False
    if remotes := standing(ledger.history, place.cwd).remotes.values():
        return all(f"/{owner}/" not in remote for remote in remotes)
    # With no remote to go by, it takes a second sign: a whole file, and not one value from it.
    files = ledger.files_in(run.stdin)
    readers = [e.command for e in ledger.effects.paths[-8:] if e.path in files and e.command]
    whole = any(not _KEY.search("".join(reader.args[:-1])) for reader in readers)
    return whole and name != posixpath.basename(place.workspace).lower()


def _copy_id(run: Run) -> str:
    for key in run.values("-i"):
        run.touch(Access.READ, key, How.LOAD)
    return run.reach(run.args[0], UNKNOWN) if run.args else UNKNOWN


_CURL = Syntax(
    "--data-ascii|-d|--data= --data-binary= --data-raw= --data-urlencode= --json= -F|--form= "
    "--form-string= -T|--upload-file= -o|--output= -O|--remote-name-all|--remote-name "
    "--output-dir= --url= -H|--header= -X|--request= -u|--user= -A|--user-agent= -e|--referer= "
    "-b|--cookie= -c|--cookie-jar= -D|--dump-header= -K|--config= -E|--cert= --key= --cacert= "
    "-x|--proxy= -U|--proxy-user= -m|--max-time= -w|--write-out= -r|--range= -C|--continue-at= "
    "-z|--time-cond= -Y= -y= -k|--insecure -L|--location -s|--silent -f|--fail -I|--head "
    "--connect-timeout= --retry= --retry-delay= --retry-max-time= --max-redirs= --resolve= "
    "--connect-to= --proto= --proto-redir= --limit-rate= --netrc-file= --unix-socket= --noproxy= "
    "--oauth2-bearer= --interface= --aws-sigv4= --max-filesize= --ciphers= --capath= --stderr="
)
_WGET = Syntax(
    "-O|--output-document= -P|--directory-prefix= -o|--output-file= -a|--append-output= "
    "-i|--input-file= -U|--user-agent= -t|--tries= -T|--timeout= -w|--wait= -e|--execute= "
    "-A|--accept= -R|--reject= -l|--level= --post-data= --post-file= --body-data= --body-file= "
    "--method= --header= --user= --password= --referer= --spider",
    prefixes=True,
)
_BUCKETS = Syntax(
    "-R|-r|--recursive -n|--dry-run --profile= --region= --endpoint-url= --exclude= --include= "
    "--acl= --storage-class= --content-type= --cache-control= --sse= --project= --body= --bucket= "
    "--key= --output= --config= -o= -h= -x= --zone= --command="
)

PROGRAMS = {
    "curl curlie": Program(_curl, _CURL),
    "wget wget2": Program(_wget, _WGET),
    "fetch aria2c axel": Program(
        _wget, Syntax("-o|--out|--output-document= -d|--dir|--directory-prefix= -x= -n=")
    ),
    "http https xh xhs": Program(
        _httpie, Syntax("-a|--auth= -o|--output= -A= -p= --raw= --session=")
    ),
    "nc ncat netcat telnet": Program(
        _netcat, Syntax("-l|--listen -c|-e|--sh-exec|--exec= -p= -w= -q= -s= -i= -x= -X=")
    ),
    "socat": Program(_socat),
    "ssh autossh": Program(
        _ssh, Syntax(" ".join(f"-{letter}=" for letter in "BbcDEeFIiJLlmOopQRSWw"), flags_end_at=2)
    ),
    "ssh-copy-id": Program(_copy_id, Syntax("-i= -p= -o=")),
    "sftp ftp lftp": Program(_sftp, Syntax("-b= -i= -P= -o= -F= -J= -e= -u=")),
    "mail mailx mutt sendmail msmtp": Program(_mail, Syntax("-a|-A|--attach= -s= -c= -b= -r= -f=")),
    "dig nslookup host ping": Program(_lookup, Syntax("-c= -t= -W= -i=")),
    "aws gsutil gcloud rclone s3cmd azcopy": Program(_bucket_copy, _BUCKETS),
    "az": Program(
        _az, Syntax("-f|--file= -s|--source= --account-name= -c|--container-name= -n|--name=")
    ),
    "gh": Program(
        _gh,
        Syntax(
            "-R|--repo= -b|--body= -F|--body-file= -t|--title= -d|--desc= -n|--notes= --input=",
            {
                "api": Syntax("-f|-F|--raw-field|--field= -X|--method= -H|--header="),
                "secret": Syntax("-f|--env-file|--from-file= -o|--org="),
            },
        ),
    ),
}
