"""What is known of ECC's hooks, besides the ids that rules name as their aliases."""

_PRE_BASH = "block-no-verify auto-tmux-dev tmux-reminder git-push-reminder commit-quality"
_POST_BASH = "command-log-audit command-log-cost pr-created build-complete"
#: ECC's dispatcher entries, each with the hooks that it stands for.
DISPATCHERS = {
    "pre:bash:dispatcher": [f"pre:bash:{n}" for n in (*_PRE_BASH.split(), "gateguard-fact-force")],
    "post:bash:dispatcher": [f"post:bash:{name}" for name in _POST_BASH.split()],
    "post:dispatcher:sync": [
        *("post:hookify-runtime", "post:edit:design-quality-check", "post:edit:accumulator"),
        *("post:edit:console-warn", "post:governance-capture", "post:session-activity-tracker"),
        *("post:ecc-metrics-bridge", "post:ecc-context-monitor"),
    ],
    "post:dispatcher:async": [
        *("post:bash:dispatcher", "post:quality-gate"),
        *("post:observe:continuous-learning", "post:skill:track"),
    ],
}
#: The hooks that each script in ECC's `.cursor/hooks.json` stands for.
CURSOR = {
    "before-shell-execution-block-no-verify": ["pre:bash:block-no-verify"],
    "before-shell-execution": [
        f"pre:bash:{name}" for name in ("dev-server-block", "tmux-reminder", "git-push-reminder")
    ],
    "after-shell-execution": ["post:bash:pr-created", "post:bash:build-complete"],
    "after-file-edit": [
        f"post:edit:{name}" for name in ("accumulator", "console-warn", "design-quality-check")
    ],
    "after-tab-file-edit": ["post:edit:format"],
    "session-end": ["session:end:marker"],
    "stop": [
        f"stop:{name}"
        for name in ("check-console-log", "session-end", "evaluate-session", "cost-tracker")
    ],
}
#: The hook id of each script that ECC starts without naming its id.
SCRIPTS = {
    "pre-bash-dispatcher": "pre:bash:dispatcher",
    "post-bash-dispatcher": "post:bash:dispatcher",
    "block-no-verify": "pre:bash:block-no-verify",
    "auto-tmux-dev": "pre:bash:auto-tmux-dev",
    "pre-bash-dev-server-block": "pre:bash:dev-server-block",
    "pre-bash-tmux-reminder": "pre:bash:tmux-reminder",
    "pre-bash-git-push-reminder": "pre:bash:git-push-reminder",
    "doc-file-warning": "pre:write:doc-file-warning",
    "suggest-compact": "pre:edit-write:suggest-compact",
    "config-protection": "pre:config-protection",
    "post-edit-console-warn": "post:edit:console-warn",
    "post-edit-typecheck": "post:edit:typecheck",
    "post-edit-format": "post:edit:format",
    "check-console-log": "stop:check-console-log",
    "pre-compact": "pre:compact",
    "session-start": "session:start",
    "session-start-bootstrap": "session:start",
    "session-end": "stop:session-end",
    "evaluate-session": "stop:evaluate-session",
}
GATEGUARD = ("pre:edit-write:gateguard-fact-force", "pre:bash:gateguard-fact-force")
#: Hooks that another hook's rules cover. Turning off only one of these leaves those rules on.
PART_OF = {
    "pre:powershell:gateguard-fact-force": "pre:bash:gateguard-fact-force",
    "pre:governance-capture": "post:governance-capture",
}
#: The rules for these only ask the agent to run a check, so the hooks are still worth having.
RUN_TOOLS = ("stop:format-typecheck", "post:edit:typecheck")

_RUNS = "it runs a formatter or a checker, and the service cannot see the developer's files"
_LEARNS = "it feeds ECC's skills, on the developer's disk"
_LOGS = "it keeps a log on the developer's disk (the trail records the same calls)"
_LISTS = "it lists edited files for ECC's own formatter run at Stop"
_HINTS = "it only prints a hint, and no rule stands for it"
#: Hooks that stay on the developer's machine, each with the reason.
LOCAL = {
    **dict.fromkeys(("post:quality-gate", "post:edit:format"), _RUNS),
    **dict.fromkeys(("pre:observe", "pre:observe:continuous-learning"), _LEARNS),
    **dict.fromkeys(("post:observe", "post:observe:continuous-learning"), _LEARNS),
    **dict.fromkeys(("post:bash:command-log-audit", "post:bash:command-log-cost"), _LOGS),
    **dict.fromkeys(("post:session-activity-tracker", "post:ecc-metrics-bridge"), _LOGS),
    **dict.fromkeys(("post:bash:pr-created", "post:bash:build-complete"), _HINTS),
    "post:skill:track": _LEARNS,
    "post:edit:design-quality-check": _HINTS,
    **dict.fromkeys(("post:edit:accumulator", "post:edit:accumulate"), _LISTS),
    "post:hookify-runtime": "it runs the project's own rules; write those as a policy file",
    "stop:desktop-notify": "it shows a notification on the developer's desktop",
}
UNKNOWN = "no rule stands for it, and the service runs no commands"
