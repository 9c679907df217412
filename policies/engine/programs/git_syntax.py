"""git's flags. A short flag means something else in each subcommand."""

from policies.engine.programs.syntax import Syntax


def _sub(flags: str = "", **subcommands: Syntax) -> Syntax:
    return Syntax(f"-h|--help -q|--quiet -v|--verbose {flags}", subcommands)


_MERGING = (
    "-s|--strategy= -X|--strategy-option= -S|--gpg-sign=? --no-verify --verify --no-edit --abort "
    "--continue --quit --skip --autostash --no-verify-signatures"
)
_HISTORY = (
    "-n|--max-count= -S= -G= -L= -U|--unified=? -u|-p|--patch -s|--no-patch --grep= --author= "
    "--since= --until= --after= --before= --output= --format=? --pretty=? --stat --name-only "
    "--name-status --numstat --shortstat --no-index --staged|--cached --diff-filter="
)
_FETCHING = "-f|--force -p|--prune -t|--tags --depth= -j|--jobs= --upload-pack= --dry-run --all"

GIT = Syntax(
    "-C= -c= --git-dir= --work-tree= --namespace= --config-env= --exec-path=? --attr-source= "
    "-P|--no-pager -p|--paginate -h|--help",
    {
        "stage|add": _sub("-f|--force -n|--dry-run -A|--all -u|--update -p|--patch"),
        "am": _sub("-n|--no-verify -3|--3way -s|--signoff --abort --continue --skip"),
        "archive": _sub("-o|--output= --format= --prefix= --remote="),
        "branch": _sub(
            "-d|--delete -D -f|--force -m|--move -M -c|--copy -r|--remotes -a|--all -l|--list "
            "-u|--set-upstream-to= --sort= --format= --merged --no-merged --contains"
        ),
        "checkout": _sub(
            "-f|--force -b= -B= --orphan= -p|--patch -m|--merge -t|--track -d|--detach "
            "-2|--ours -3|--theirs --pathspec-from-file="
        ),
        "checkout-index": _sub("-f|--force -a|--all"),
        "cherry-pick": _sub(f"{_MERGING} -n|--no-commit -m|--mainline= -s|--signoff"),
        "clean": _sub("-f|--force -n|--dry-run -i|--interactive -e|--exclude= -d -x -X"),
        "clone": _sub(
            "-b|--branch= -o|--origin= -c|--config= -u|--upload-pack= -j|--jobs= --depth= "
            "--filter= --reference= --template= -n|--no-checkout --mirror --bare"
        ),
        "commit": _sub(
            "-n|--no-verify --verify -m|--message= -F|--file= -a|--all -C|--reuse-message= "
            "-c|--reedit-message= -t|--template= -S|--gpg-sign=? -u|--untracked-files=? "
            "-s|--signoff -e|--edit -p|--patch -i|--include -o|--only --amend --no-edit "
            "--author= --date= --fixup= --squash= --trailer= --cleanup= --allow-empty "
            "--allow-empty-message --dry-run --no-gpg-sign --no-post-rewrite"
        ),
        "config": _sub(
            "-f|--file= -l|--list -e|--edit -t|--type= --default= --global --system --local "
            "--worktree --get --get-all --get-regexp --unset --unset-all --add --replace-all "
            "--remove-section --rename-section"
        ),
        "diff": _sub(_HISTORY),
        "fetch": _sub(_FETCHING),
        "filter-branch": _sub(
            "-f|--force -d= --tree-filter= --index-filter= --env-filter= --msg-filter= "
            "--commit-filter= --tag-name-filter= --subdirectory-filter="
        ),
        "filter-repo": _sub("-f|--force --path= --dry-run --analyze --invert-paths"),
        "gc": _sub("--prune=? --no-prune --aggressive --auto --force"),
        "grep": _sub("-e= -f= -A= -B= -C|--context= -m|--max-count= -l|--files-with-matches"),
        "init": _sub("-b|--initial-branch= --template= --separate-git-dir= --bare"),
        "log": _sub(_HISTORY),
        "merge": _sub(f"{_MERGING} -m|--message= -F|--file= -n|--no-stat --no-ff --squash"),
        "mv": _sub("-f|--force -n|--dry-run"),
        "prune": _sub("-n|--dry-run --expire="),
        "pull": _sub(f"{_MERGING} {_FETCHING} -r|--rebase=? -n|--no-stat --ff-only"),
        "push": _sub(
            "-f|--force -n|--dry-run -d|--delete -u|--set-upstream -o|--push-option= --repo= "
            "--force-with-lease=? --force-if-includes --no-force --no-force-with-lease --mirror "
            "--branches|--all --tags --follow-tags --prune --no-verify --verify --atomic "
            "--exec|--receive-pack="
        ),
        "read-tree": _sub("--reset -u -m -n|--dry-run"),
        "rebase": _sub(
            f"{_MERGING} -i|--interactive -x|--exec= --onto= -f|--force-rebase -n|--no-stat --root"
        ),
        "reflog": _sub("-n|--dry-run --expire= --expire-unreachable= --all"),
        "remote": Syntax("-v|--verbose", {"rm|remove": _sub(), "add": _sub("-t= -m=")}),
        "reset": _sub("--hard --soft --mixed --merge --keep -p|--patch"),
        "restore": _sub(
            "-s|--source= -S|--staged -W|--worktree -p|--patch -m|--merge --ours --theirs "
            "--pathspec-from-file="
        ),
        "revert": _sub(f"{_MERGING} -n|--no-commit -m|--mainline= -s|--signoff"),
        "rm": _sub("-f|--force -r -n|--dry-run --cached --ignore-unmatch"),
        "show": _sub(_HISTORY),
        "stash": _sub("-m|--message= -u|--include-untracked -a|--all -k|--keep-index -p|--patch"),
        "submodule": _sub("-f|--force --all --recursive", foreach=Syntax(flags_end_at=1)),
        "bisect": _sub(run=Syntax(flags_end_at=1)),
        "switch": _sub(
            "-f|--discard-changes|--force -c|--create= -C|--force-create= -d|--detach --orphan="
        ),
        "tag": _sub(
            "-d|--delete -f|--force -a|--annotate -m|--message= -F|--file= -l|--list -s|--sign "
            "-u|--local-user="
        ),
        "update-ref": _sub("-d -m="),
        "worktree": _sub("-f|--force -b= -B= -n|--dry-run"),
    },
    prefixes=True,
    inherited=False,
)
