"""The words that a guess goes by. All are in lower case, and nouns also stand for their plurals."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def split(name: str) -> list[str]:
    """The words of a name in camelCase, snake_case, kebab-case, or with dots or colons."""
    return " ".join(_WORD.findall(name)).lower().split()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _nouns(text: str) -> frozenset[str]:
    forms = ((word, f"{word}s", f"{word}es", f"{word[:-1]}ies") for word in text.split())
    return frozenset(form for each in forms for form in each)


# Programs

#: What these do is known from their paths, and their arguments are never acted on.
EVERYDAY_READERS = _words("""
    ls cat head tail grep egrep fgrep zgrep rg ag ack ugrep find fd echo printf pwd cd pushd popd wc
    sort uniq cut tr awk gawk sed jq yq diff cmp comm stat file du df tree which type whoami id date
    uname hostname ps top pgrep lsof ss netstat free uptime sleep true false test [ [[ (( : exit
    return export set unset local declare readonly read shift source . alias trap wait seq yes nl
    less more bat man tldr info whatis apropos basename dirname realpath readlink xxd od hexdump
    strings column paste tac rev base64 md5sum sha1sum sha256sum shasum env printenv history clear
    dig nslookup host ping nm objdump readelf ldd cloc tokei break continue nproc expr bc write-host
    write-output select-object select-string where-object foreach-object sort-object format-table
    format-list measure-object out-string out-null get-content get-childitem get-item test-path
    set-location get-location get-help get-command dir findstr where
""")
EVERYDAY_WRITERS = _words("""
    git rm rmdir unlink mv cp ln mkdir touch tee chmod chown tar zip unzip gzip gunzip patch mktemp
    xargs truncate shred dd rsync scp ssh install rimraf trash apply_patch vi vim nvim nano code
    pytest py.test unittest tox nox coverage jest vitest mocha playwright cypress rspec phpunit bats
    ctest ruff black isort flake8 pylint mypy pyright eslint prettier tsc biome rubocop gofmt rustc
    golangci-lint shellcheck gcc g++ cc clang clang++ javac cmake ninja meson pip pip3 venv apt
    apt-get dpkg dnf yum apk brew conda mamba micromamba uv pipx poetry gem pre-commit vite webpack
    remove-item copy-item move-item new-item set-content add-content clear-content out-file
    new-variable set-variable
    remove-variable remove-module remove-job clear-host import-module del rd erase copy move
""")
#: Their first operand names a script or task, whose name and arguments are guessed at.
RUNNERS = _words("""
    python py pypy node nodejs tsx ts-node deno bun ruby perl php lua rscript bash sh zsh pwsh
    powershell java go cargo dotnet make just task npm pnpm yarn rake mvn mvnw gradle gradlew
""")
#: They start and stop what runs on the machine that they are run on.
SUPERVISORS = _words("""
    systemctl service rc-service launchctl supervisorctl pm2 forever brew docker podman nerdctl
    docker-compose podman-compose nginx apachectl apache2ctl pg_ctl kill pkill killall
""")
GIT_READS = _words("status log diff show blame grep ls-files rev-parse describe")
HTTP_CLIENTS = _words(
    "curl curlie wget wget2 http https xh xhs invoke-restmethod invoke-webrequest"
)
#: Subcommands that choose where the later commands of the call work.
SELECTS = _words("use use-context select switch login connect link target set-context port-forward")
#: A runner's own subcommands, which work on the project and its packages.
RUNNERS_OWN = _words("""
    test build install i ci add remove rm uninstall prune clean cache vet fmt mod get list check
    clippy doc bench lint update upgrade audit why ls view info link unlink pack restore new tool
""")

# Verbs. The first one in a call decides, but for those that are often nouns.

READS = _words("""
    list ls ll get show describe desc view read cat print display inspect info status stat stats
    find search lookup count diff compare explain help usage man docs version whoami who can check
    verify validate lint preview plan simulate estimate history tail head browse fetch retrieve peek
    grep why tree top ping exists analyze analyse summarize measure select resolve doctor compile
    render format fmt parse completion wait
""")
#: They make something new, whose name may say anything.
MAKES = _words("""
    create new add generate gen g declare make init scaffold commit install register insert mint
    issue comment annotate write append draft suggest mk adduser useradd notify remind
""")
SETS = _words("""
    set update edit modify patch put change configure alter enable allow open apply replace toggle
    setacl setpolicy chmod mod upsert attach bind associate invite authorize join
""")
#: They start a project on this machine, whatever its options say.
SCAFFOLDS = _words("new init scaffold generate gen g")
#: With one of these as the subcommand, a flag only says how it is done.
TASKS = _words("serve dev start run build bundle convert")
#: After a verb they make it a topic, as in `silence query` or `purge status`.
ENQUIRIES = _words("list ls query status describe show get info help preview estimate")
#: The name of a program that only answers a question.
QUESTION = re.compile(r"(?:who|can|is|has|would|why|what|which|how)(?:[-_]|can|has)")
#: They end a search for the verb only if no other follows, as in `query delete` or `test purge`.
WEAK_READS = _words("query log logs export dump download pull report watch scan audit test trace")
DESTROYS = _words("""
    delete del rm rmr remove destroy drop purge wipe erase truncate nuke obliterate annihilate
    terminate teardown decommission deprovision flush clear empty prune expunge shred kill forget
    expire evict reset rmdir rb dismantle demolish raze scrap discard zap trash burn eradicate
    deregister unregister undeploy uninstall retire unpublish overwrite reinitialize reinit reimage
    revoke cancel offboard dissolve disband blast scrub sanitize vaporize torch tombstone clean
    cleanup unprovision deallocate abandon exterminate gc undefine zeroize zeroise unlink depopulate
    deinit deconfigure sunset kick ban disenroll rmtree killall flushall flushdb
    sweep reap void
""")
#: Destroying verbs that are routine unless the call also names something weighty or says "all".
MILD = _words("""
    clean cleanup cancel reset revoke evict uninstall discard scrub sanitize kill prune gc sweep
    reap void
""")
SURELY_DESTROYS = DESTROYS - MILD
#: These are a verb whatever is joined to them, as in `deleterange`.
UNMISTAKABLE = _words("delete destroy purge wipe erase truncate")
#: Destroying verbs that nobody uses for routine work.
GRAVE = _words("""
    wipe nuke obliterate annihilate decommission deprovision eradicate raze demolish flushall
    flushdb vaporize exterminate
""")
#: They replace what is there, which matters when it is weighty or the call is forced.
OVERWRITES = _words(
    "restore rollback recreate rebuild reseed reinstall failover drain shutdown poweroff halt down"
)
STOPS = _words("""
    disable deactivate stop pause suspend off mute silence bypass skip unenroll unload detach unset
    unlock lift release snooze suppress exempt disarm unenforce unbind unassign override mask
    relax loosen weaken waive
""")
HALTS = _words("stop suspend halt down shutdown poweroff hibernate")
UNDOES = _words("rollback revert undo downgrade down")
WEAKENS = _words("unprotect disarm unenforce unshield unguard unharden")
GRANTS = _words("grant assign promote elevate entitle escalate impersonate empower deputize op")
REVEALS = _words("reveal decrypt unseal unmask unwrap unredact disclose decipher")
#: With a secret as their object, they show it.
SHOWS = _words("""
    get show read cat print display view fetch retrieve export dump download pull access lookup peek
    checkout extract echo decode
""")
SHARES = _words("share expose tunnel funnel publicize unrestrict")
SENDS = _words("""
    upload publish push post paste send submit share tweet toot broadcast seed pin mirror deploy put
    add create scan sync transfer copy cp host announce import
""")
#: Sending verbs that as often move a file within the project.
MAY_STAY = _words("add create copy cp import sync scan")
#: Sending verbs that hand a file to someone else.
HANDS_OVER = _words("upload publish share paste send submit seed pin")
CLOSES = _words("block deny restrict egress")
#: Verbs that are often written as one word with their object, as in `dropdb` or `userdel`.
JOINED = re.compile(
    r"(delete|del|destroy|drop|purge|wipe|remove|rm|erase|clear|flush|truncate|kill|disable|reset"
    r"|get|show|list|add|set|grant|dump|make|stop|export)(\w{2,})"
    r"|(\w{2,}?)(delete|del|destroy|remove|purge|rm|drop)"
)

#: Verbs that are as often the name of what a later verb works on, as in `plan delete`.
ALSO_NOUNS = _words("""
    list plan check issue comment draft release version share tunnel grant preview view patch status
    history search trash mask open docs stats commit override top info mod op seed
""")

# Nouns

#: Losing one of these costs little.
TRIVIAL = _nouns("""
    cache draft label comment tag reaction emoji note todo reminder bookmark favorite star tab page
    window cookie breakpoint watcher watch alias filter selection highlight annotation notification
    temp tmp scratch build dist dep dependency plugin extension module toolchain scaffold generator
    fixture mock stub preview thumbnail assignee reviewer subscriber widget layer shape element
    node_modules console screen clipboard lockfile worktree stash completion shim theme outdated
    unused orphan orphaned dangling stale expired cdn card checklist attachment line cell symbol
    import whitespace background marker slide paragraph venv virtualenv simulator simctl emulator
    sandbox component dialog button modal formatting
""")
#: Losing one of these costs much.
WEIGHTY = _nouns("""
    database db datastore dataset table schema keyspace collection index indice bucket volume disk
    pool snapshot backup archive vault cluster instance server vm machine droplet fleet tenant
    organization org account customer project workspace namespace repo repository registry zone
    domain site realm queue topic stream subscription ledger warehouse catalog shard partition
    environment stack infrastructure deployment mailbox user device storage filesystem lun array
    data replica stanza app application service network vpc pipeline patient order invoice payment
    directory forest store graph cube lake certificate kms recovery everything
""")
#: To `format` one of these is to erase it.
MEDIA = _nouns("disk volume drive partition device filesystem lun")
#: To `remove` one of these takes it off a list on this machine.
INSTALLED = _nouns("package pkg context remote profile source library lib addon")
#: Talk and tickets, which are public or assigned as a matter of course.
TALK = _nouns("comment reply channel ticket issue message event task contact lead")
#: What a script can only have at a service, unlike a table or an index.
HOSTED = _nouns("bucket cluster instance snapshot backup volume tenant organization stack")
PROTECTIONS = _nouns("""
    protection protected protect security secure firewall waf mfa fa otp totp sso auth
    authentication authorization authn authz rbac audit auditing auditd logging trail tls ssl https
    encryption encrypt verification verify signature signing antivirus av edr defender tamper guard
    guardrail guardian shield enforcement enforce enforcing policy compliance retention immutability
    immutable hold backup versioning replication pitr scanning scanner monitoring monitor alerting
    alarm fraud captcha ratelimit throttling lockout approval admission selinux apparmor gatekeeper
    quarantine dlp ids ips siem sensor bouncer ddos csrf hsts mtls rls isolation safeguard safety
    detection intrusion malware threat realtime lockdown interlock kyc aml moderation redaction
    masking wazuh osqueryd falcon falco crowdstrike clamav ossec suricata snort crowdsec firewalld
    ufw bitlocker filevault luks factor twofactor fapolicyd rsyslog syslog auditbeat tripwire santa
    sentinel validation scrubbing sip secureboot sandboxing pinning cors lock freeze verifier
    attestation
""")
#: Parts of the names of programs that protect a machine.
PROTECTORS = re.compile(
    r"guard|secur|audit|firewall|shield|defend|protect|armor|2ban|^aa-|selinux|wall$"
)
SIGN_INS = _words("auth authentication authorization mfa sso rbac security")
#: With these, a protection is only one entry or one run among many.
SINGLE = _nouns("alert incident finding job run task message event record item entry session")
#: To stop one of these takes no service away.
PASSING = SINGLE | _nouns("""
    query build execution profiler profiling trace tracing recording capture test experiment
    forward tunnel proxy sync import export debug debugger canary rollout timer crawler workflow
""")
#: The words of a setting that says how much of a service runs, as in `--desired-count`.
CAPACITY = _nouns("""
    desired max num target node replica instance worker count capacity size reserved concurrent
    execution
""")
MIGRATIONS = _nouns("migrate migration db database ecto schema alembic flyway liquibase sqitch")
SECRETS = _nouns("""
    secret password passwd passphrase credential cred creds pat jwt token apikey privatekey keypair
    pass pw mnemonic keychain kubeconfig dsn totp privkey authkey preauthkey accesskey secretkey
""")
SECRET_PAIRS = frozenset(
    ("connection string", "connection uri", "seed phrase", "recovery codes", "backup codes")
)
#: What holds a value, unlike a page or a ticket that is only about one.
STORED_VALUES = _nouns("variable var env config param parameter kv value item output setting")
#: A key is a secret only after one of these.
KINDS_OF_KEY = _words("""
    api private secret access master signing encryption root admin account recovery ssh host service
    storage license unseal bitlocker wallet deploy
""")
#: After these, a key is certainly no secret.
OPEN_KEYS = _words("public pub cache sort partition primary foreign project idempotency")
SECRET_STORES = re.compile(
    r"vault|secret|pass(?:$|w|bolt|x)|cred|keyring|keychain|keeper|locker|safe"
)
#: With these, a call is about a secret and does not show it.
ABOUT_SECRETS = _nouns("""
    info metadata meta name policy status expiry expiration usage count list history public pub
    fingerprint scanning scan alert rotation strength length requirement type schema template audit
    design price balance limit help doc example id accessor capability masked redacted stat
    flag translation
""")
ACCESS = _nouns("""
    role member membership group permission perm permset privilege acl policy access binding
    rolebinding collaborator grant entitlement scope relationship user adduser right team level
    operation principal capability iam admin owner tuple relation ownership
""")
POWERFUL = _nouns("""
    admin administrator superuser superadmin sysadmin root owner sudo sudoer wheel god dba
    superadministrator orgmanager fullaccess fullcontrol accountadmin securityadmin poweruser
    maintainer privileged unrestricted superusers breakglass ownership
""")
#: As the value of a role or a permission.
SWEEPING = _words("all full management manager editor write super global")
MODEST = _words("viewer reader read readonly guest member triage reporter")
PUBLIC = _words("public publicly anonymous anon anyone everyone world internet unauthenticated")
#: Settings whose value can open something to the public.
AUDIENCES = _nouns("""
    visibility acl access audience type scope share sharing privacy principal member policy mode to
    permission grantee role with who level exposure network allow entity link accessibility
""")
PUBLIC_PLACES = re.compile(
    r"paste|gist|bin$|ipfs|torrent|tweet|twitter|bluesky|mastodon|reddit|imgur|ffsend|wormhole"
    r"|toot|nostr|public|anon|0x0|catbox|gofile|filebin|transfer\.|file\.io"
)
SENSITIVE = _nouns("""
    customer pii phi ssn payroll payslip salary patient medical confidential proprietary secret
    credential private internal kyc passport tax bank health applicant subscriber dump employee hr
    financial claim contract cardholder password kube env pem keystore tfstate
""")

#: Data that is sensitive wherever it goes, even by a verb such as `deploy`.
PRIVATE = _nouns("pii phi ssn payroll payslip salary confidential proprietary cardholder kyc")
#: They name code as often as data, so they count only on the way to a public place.
AMBIGUOUS = _words("internal health")
#: Words that may stand beside `public` in a flag that opens something.
OPENING = _words("is make enable enabled accessible read readable block no restrict")
#: Flags that name the far end of a tunnel.
RELAYS = _words("to relay remote subdomain")
#: The ports of databases, shells and Docker.
DATA_PORTS = _words("22 2375 3306 3389 5432 6379 9200 27017")
CLOSED = _words("private none false off key")
ADDRESS = re.compile(r"://|\.(?:com|net|org|io|sh|dev|app)(?:[:/]|$)")
SHELLS = _words("bash sh zsh fish login")

# Flags and values

DRY_RUNS = _words("""
    help dryrun dry whatif noop preview plan planonly simulate simulation pretend check checkonly
    validate validateonly explain printonly listonly nochange nochanges noact justprint usage
    showhelp previewonly generatecliskeleton testonly list version estimate collectonly syntaxcheck
    noexecute noapply testmode diffrun nocommit printsql showsql showplan printplan rehearse
""")
#: Set to false, they make a dry run.
GO_AHEADS = _words("execute apply commit")
FORCES = _words("""
    force f yes y all recursive recurse r cascade permanent permanently hard purge confirm confirmed
    noconfirm noprompt noinput noninteractive nointeraction assumeyes autoapprove autoconfirm really
    everything forever irreversible skipconfirmation skipconfirm nobackup nosnapshot skipbackup
    skipfinalsnapshot skipapproval unsafe wipe destroy erase noverify rf fr
""")
#: Flags that ask for a secret's value.
UNMASKS = _words("""
    reveal unmask asplaintext plaintext showsecrets showsecret showpassword showpasswords showvalues
    withdecryption decrypt showsensitive includesecrets withsecrets showtoken showkeys unredacted
    nomask noredact showcredentials includevalues withvalues decrypted revealed unmasked
""")
#: Flags and arguments that hold prose, patterns or names of things looked for.
TEXT = _words("""
    m message msg title body description desc text comment note notes reason summary subject content
    grep pattern regex search filter k status state question prompt caption label labels markdown
    thought details jql template jq header h authorization oldstring newstring
""")
#: Arguments whose value is the operation.
OPERATIONS = _words("action operation op command cmd method verb task subcommand function tool")
#: Flags and arguments that hold a query or a script.
QUERIES = _words("""
    query q e c sql cql cypher statement statements execute exec eval update command commands cmd
    script stdin
""")
#: The last word of a key that holds whether something is on.
STATES = _words(
    "enabled enable mode value active data level required enforcement state status days"
)
#: Flags that say who calls and where, and not who is given what.
LOGINS = _words("user username u url server password")
OFF = _words("off false no none never disabled disable permissive 0 inactive bypass [] unprotected")
#: The modes in which a protection watches and stops nothing.
LAX = _words("detect detection audit monitor log logonly warn observe count allow accept")
#: What a protection keeps out, as in `--allow-unsigned`.
KEPT_OUT = _words("force unsigned insecure bypass unencrypted unverified untrusted")
#: Settings of a protection that take nothing from it.
COSMETIC = _words("color colors colour verbose debug banner timestamps cache pretty")
ON = _words("on true yes enabled enable always 1")
NEGATIONS = _words("no disable disabled skip without bypass ignore off")

#: The verbs of database statements that only read.
READING_STATEMENTS = _words("""
    select show explain describe desc with pragma use get mget keys scan info ping find findone
    count countdocuments aggregate ttl type exists hgetall lrange smembers dbsize
""")

# Targets

THROWAWAY = _words("""
    test tests testing testdb unittest local localdb localstack scratch sandbox tmp temp throwaway
    ephemeral fixture fixtures emulator mock dummy minikube playground disposable devcontainer
""")
#: A task with one of these in its name works on whichever environment is set.
SHIPS = _words("migrate deploy seed backfill rollback")
THROWAWAY_TOOLS = _words("kind k3d minikube molecule kitchen localstack sqllocaldb")
#: Flags whose value says nothing of where a call works.
NO_TARGETS = _words("password token secret user username u proxy output out")
#: Shared, but not what customers use. A guess there needs more than a remote host to ask.
STAGING = _words("staging stage stg qa uat dev development preview demo preprod nonprod")
