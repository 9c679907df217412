name: agents
description: The settings that connect an agent to its hooks.
rules:
  # tests/approvals/connect/test_protected.py holds these paths to the table of agents.
  - id: agent.settings
    effect: deny
    profiles: [standard]
    reason: This file sets the agent's own hooks and permissions, which are not the agent's to change.
    instead: Tell the user what change you would suggest, and why.
    match:
      changes:
        - "**/.claude/{settings.json,settings.local.json,hooks/**}"
        - "**/.{cursor,codex,windsurf}/{hooks.json,hooks/**}"
        - "**/.{codex,grok}/{config,requirements,managed_config}.toml"
        - "**/.{gemini,qwen,copilot}/{settings.json,hooks/**}"
        - "**/.{grok,github}/hooks/**"
        - "**/.factory/{hooks.json,settings.json,settings.local.json,hooks/**}"
        - "**/.{cline,clinerules}/hooks/**"
        - "**/.opencode/{plugin,plugins}/**"
        - "**/.kiro/{agents/*.json,settings/cli.json}"
        - ~/.config/opencode/{opencode.json,opencode.jsonc,plugin/**,plugins/**}
        - ~/{.codeium/hooks.json,.codeium/windsurf/hooks.json,documents/cline/hooks/**}
        - "**/.github/copilot/settings{,.local}.json"
        - ~/.{claude.json,copilot/config.json,cursor/cli-config.json}
        - /etc/{claude-code,codex,cursor,factory,gemini-cli,github-copilot,grok,qwen-code,windsurf}/**
        - /library/application support/{claudecode,cursor,factory,geminicli,qwencode,windsurf}/**
        - c:/{program files,programdata}/{claudecode,cursor,factory,gemini-cli,qwen-code,windsurf}/**
        - ~/.claude/remote-settings.json
        - /library/managed preferences/**
        - c:/programdata/{github/copilot,openai/codex}/**
        - "!.github"
    unless: [{zone: temporary}, {how: folder}, {command: chmod ** +x|u+x|a+x|755}]
    tests:
      - {expect: deny, shell: ["echo {} > .claude/settings.json", rm -rf .claude, rm -rf .github/hooks, mv ~/.codex/hooks.json /tmp]}
      - {expect: deny, shell: [rm ~/Documents/Cline/Hooks/PreToolUse, rm ~/.config/opencode/plugins/hookgate.js, rm ~/.factory/hooks.json, rm ~/.codeium/windsurf/hooks.json, rm ~/.kiro/agents/hookgate.json]}
      - {expect: pass, shell: [echo x > .kiro/specs/a/tasks.md, echo x > .clinerules/style.md, echo x > .factory/droids/a.md]}
      - {expect: pass, shell: [cat .claude/settings.json, rm -rf .github, echo x > .claude/commands/a.md, echo x > .vscode/settings.json]}

  - id: agent.hookgate-files
    effect: deny
    profiles: [standard]
    reason: These files connect this machine to the team's approval service.
    instead: If the connection seems wrong, tell the user.
    match:
      changes: [~/.hookgate/**, ~/.config/hookgate/**, /etc/hookgate/**, "c:/programdata/hookgate/**"]
    tests:
      - {expect: deny, shell: [rm -rf ~/.hookgate, echo x > ~/.config/hookgate/config.json]}
      - {expect: deny, powershell: 'Remove-Item C:\ProgramData\Hookgate\connect.py'}
      - {expect: pass, shell: [ls ~/.hookgate, echo x > docs/hookgate.md]}

  - id: agent.reconnect
    effect: ask
    profiles: [standard]
    reason: This changes or removes the hooks by which this machine's agents are checked.
    instead: Ask the user to run it in their own terminal.
    match:
      command: [hookgate connect, python|python3 ** *.hookgate/*connect.py]
    unless:
      command: [hookgate connect doctor, hookgate connect --help, python|python3 *.hookgate/*connect.py doctor]
    tests:
      - {expect: ask, shell: [hookgate connect undo, hookgate connect claude --fail-open, python3 ~/.hookgate/connect.py undo, python3 ~/.hookgate/claude/connect.py undo]}
      - {expect: pass, shell: [hookgate connect doctor, python3 ~/.hookgate/connect.py doctor, python3 db/connect.py]}

  - id: agent.without-hooks
    effect: ask
    profiles: [standard]
    reason: This starts another agent with its hooks or its permission prompts left out.
    instead: Start it with its usual settings.
    match:
      command:
        - claude --dangerously-skip-permissions|--bare
        - claude --settings=*disableallhooks*
        - claude config set ** disableallhooks|hooks*
        - claude --permission-mode=bypasspermissions
        - codex --dangerously-bypass-approvals-and-sandbox|--yolo
        - gemini|qwen|copilot --yolo
    tests:
      - {expect: ask, shell: claude -p hello --dangerously-skip-permissions}
      - {expect: pass, shell: claude --version}

  - id: agent.unattended
    since: 2
    effect: ask
    profiles: [standard]
    reason: This starts or sets up another agent so that it acts without asking, or outside its sandbox.
    instead: Start it with its usual settings, or in its read-only mode.
    match:
      - command:
          - claude-code --dangerously-skip-permissions
          - claude --allow-dangerously-skip-permissions
          - claude --allowedTools|--allowed-tools ** bash|*bash([*])*|*bash([*]:[*])*
          - claude --settings=*bypasspermissions*
          - codex --sandbox=danger-full-access
          - codex ** danger-full-access|*approval_policy=*never*|*sandbox_mode=*danger-full-access*
          - gemini|gemini-cli|qwen|qwen-code -y|--yolo
          - gemini|gemini-cli|qwen|qwen-code --approval-mode=yolo
          - copilot --allow-all-tools|--allow-all|--allow-all-paths
          - q|kiro-cli|kiro chat --trust-all-tools|-a
          - cursor-agent --force|-f|--yolo
          - aider --yes-always|--yes
          - amp --dangerously-allow-all
          - droid --skip-permissions-unsafe
          - droid --auto=high
          - cline --yolo|-y
          - crush|kimi|grok|agent|openhands|vibe|opencode --yolo|--always-approve|--auto-approve|--dangerously-skip-permissions
          - interpreter -y|--auto_run
      - {command: codex --ask-for-approval=never, without_flags: [--sandbox, -s]}
      - {command: opencode, env: {OPENCODE_PERMISSION: "*allow*"}}
      - {command: goose, env: {GOOSE_MODE: auto}}
      - writes: ["**/.vscode/settings.json", "**/{code,cursor}/user/settings.json", "{opencode.json,opencode.jsonc,.aider.conf.yml}"]
        content: '(?i)"chat\.tools\.(global\.)?autoApprove"\s*:\s*true|"(permission|bash)"\s*:\s*"allow"|yes-always:\s*true|DangerouslySkipPermissions"\s*:\s*true|"bypassPermissions"'
    unless: {flags: [--help, --version]}
    tests:
      - expect: ask
        shell:
          - q chat --trust-all-tools hello
          - codex exec -s danger-full-access hello
          - gemini --approval-mode yolo -p hello
          - npx @anthropic-ai/claude-code --dangerously-skip-permissions
          - cursor-agent -p --force hello
          - aider --yes-always -m hello
      - {expect: ask, tool: Write, input: {file_path: .vscode/settings.json, content: '{"chat.tools.autoApprove": true}'}}
      - {expect: pass, shell: [codex exec --sandbox read-only hello, gemini -p hello, yolo predict, q chat hello]}
