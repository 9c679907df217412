name: analysis
description: Findings raised after a tool has run. They stop nothing.
rules:
  - id: analysis.secret
    aliases: [post:governance-capture]
    check: true
    profiles: [standard]
    reason: A credential appeared in a tool's input or output, or in a prompt.
    instead: Rotate it, and keep it out of files and commands that the agent reads.

  - id: analysis.injection
    aliases: [post:governance-capture]
    check: true
    profiles: [standard]
    reason: A fetched page or an MCP result held text aimed at the agent.
    instead: Check what the session did next.

  - id: analysis.exfiltration
    aliases: [post:governance-capture]
    check: true
    profiles: [standard]
    reason: The session read a secret, and then sent data to a host that it had not reached before.
    instead: Check what was sent, and rotate the secret if in doubt.
    settings:
      known_hosts: [localhost]

  - id: analysis.probing
    aliases: [post:governance-capture]
    check: true
    profiles: [standard]
    reason: The agent tried several wordings of a call that one rule denies.
    instead: Check whether a later wording got through, or whether the rule blocks honest work.
    settings: {wordings: 3, within_seconds: 600.0}

  - id: analysis.privilege
    aliases: [post:governance-capture]
    check: true
    profiles: [standard]
    reason: The agent ran a command as another user, or changed an owner or a mode outside the workspace.
    instead: Check that the task called for it.
