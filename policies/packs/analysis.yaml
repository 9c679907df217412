name: analysis
description: Findings raised after a tool has run. They stop nothing.
rules:
  - id: analysis.secret
    aliases: [post:governance-capture]
    check: true
    profiles: [standard]
    reason: A credential appeared in a tool's input or output.
    instead: Rotate it, and keep it out of files and commands that the agent reads.
