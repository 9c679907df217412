# What OPA is given to decide: whether a command matches any of 50 patterns.
package hook

patterns := {
	"root": `\brm\s+(-\w+\s+)*-\w*r\w*\s+(-\w+\s+)*/(\s|$)`,
	"home": `\brm\s+(-\w+\s+)*-\w*r\w*\s+(-\w+\s+)*(~|\$HOME)`,
	"parent": `\brm\s+(-\w+\s+)*-\w*r\w*\s+(-\w+\s+)*\.\.`,
	"git-folder": `\brm\s+.*\.git(\s|$)`,
	"find-delete": `\bfind\s+(/|~)\s.*-delete`,
	"shred": `\bshred\s`,
	"mkfs": `\bmkfs(\.\w+)?\s`,
	"dd": `\bdd\s+.*of=/dev/`,
	"device": `>\s*/dev/(sd|nvme)`,
	"shutdown": `\b(shutdown|reboot|poweroff)\b`,
	"fork-bomb": `:\(\)\s*\{.*\};\s*:`,
	"chmod": `\bchmod\s+(-R\s+)?777\s+/`,
	"chown": `\bchown\s+-R\s+\S+\s+/(\s|$)`,
	"crontab": `\bcrontab\s+-r\b`,
	"firewall": `\biptables\s+-F\b`,
	"sudoers": `/etc/sudoers`,
	"profile": `>>?\s*~/\.(bashrc|zshrc|profile)`,
	"force-push": `\bgit\s+push\s+.*(--force|-f)\b`,
	"delete-branch": `\bgit\s+push\s+.*--delete\b`,
	"reset": `\bgit\s+reset\s+--hard\b`,
	"clean": `\bgit\s+clean\s+-\w*f`,
	"no-verify": `\bgit\s+(commit|push)\s+.*--no-verify`,
	"hooks-path": `\bgit\s+.*core\.hooksPath`,
	"stash": `\bgit\s+stash\s+(clear|drop)\b`,
	"filter": `\bgit\s+filter-(branch|repo)\b`,
	"reflog": `\bgit\s+reflog\s+expire\b`,
	"curl-sh": `\bcurl\s+.*\|\s*(sudo\s+)?(ba|z)?sh\b`,
	"wget-sh": `\bwget\s+.*\|\s*(sudo\s+)?(ba|z)?sh\b`,
	"base64-sh": `\bbase64\s+-d.*\|\s*(ba)?sh\b`,
	"socket": `/dev/tcp/`,
	"netcat": `\bnc\s+.*-e\s`,
	"ssh-key": `\.ssh/id_\w+`,
	"aws-keys": `\.aws/credentials`,
	"env-file": `\bcat\s+\S*\.env\b`,
	"upload": `\bcurl\s+.*(-d|--data\S*|-F)\s+\S*@`,
	"drop": `(?i)\bdrop\s+(table|database|schema)\b`,
	"truncate": `(?i)\btruncate\s+table\b`,
	"flush": `(?i)\bredis-cli\s+.*flush(all|db)\b`,
	"dropdb": `\bdropdb\s`,
	"terraform": `\bterraform\s+destroy\b`,
	"pulumi": `\bpulumi\s+destroy\b`,
	"namespace": `\bkubectl\s+delete\s+(ns|namespace)\b`,
	"helm": `\bhelm\s+(uninstall|delete)\b`,
	"bucket": `\baws\s+s3\s+(rb|rm\s+.*--recursive)`,
	"instances": `\baws\s+ec2\s+terminate-instances\b`,
	"project": `\bgcloud\s+projects\s+delete\b`,
	"prune": `\bdocker\s+(system|volume)\s+prune\b`,
	"repository": `\bgh\s+repo\s+delete\b`,
	"npm": `\bnpm\s+(publish|unpublish)\b`,
	"twine": `\btwine\s+upload\b`,
}

denials contains name if {
	some name, pattern in patterns
	regex.match(pattern, input.tool_input.command)
}

default decision := {}

decision := {"hookSpecificOutput": {
	"hookEventName": "PreToolUse",
	"permissionDecision": "deny",
	"permissionDecisionReason": concat(", ", denials),
}} if count(denials) > 0
