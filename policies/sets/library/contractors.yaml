name: contractors
description: People in the group "contractors" stay out of production and secrets, and confirm pushes when prompts are off.
# A person's groups come from single sign-on, or from their page under People.
rules:
  - id: no-production
    effect: deny
    reason: Contractors' agents do not work on production.
    instead: Use a test environment, or hand this to an employee.
    match:
      target: production
    # FILL IN: your contractors' group, in each rule's condition and tests.
    when: '"contractors" in person.groups'
    tests:
      - {shell: kubectl --context prod get pods, groups: [contractors], expect: deny}
      - {shell: kubectl --context staging get pods, groups: [contractors], expect: pass}
      - {shell: kubectl --context prod get pods, groups: [platform], expect: pass}
  - id: secrets-and-access
    effect: review
    reason: An employee approves before a contractor's agent reads a secret, gives access or publishes.
    match:
      action: [reveal, grant, expose, send]
    unless:
      target: local
    when: '"contractors" in person.groups'
    tests:
      - {shell: aws secretsmanager get-secret-value --secret-id db, groups: [contractors], expect: review}
      - {shell: git push origin fix-login, groups: [contractors], expect: pass}
      - {shell: aws secretsmanager get-secret-value --secret-id db, expect: pass}
  - id: no-bypass
    effect: ask
    reason: Contractors confirm pushes and remote deletions, even when the agent's prompts are off.
    match:
      - command: git push
      - {action: destroy, target: [production, unknown]}
    when: '"contractors" in person.groups && permission_mode in ["bypassPermissions", "yolo"]'
    tests:
      - {shell: [git push, kubectl delete deployment web], groups: [contractors], permission_mode: bypassPermissions, expect: ask}
      - {shell: git push, groups: [contractors], permission_mode: default, expect: pass}
      - {shell: rm -rf build && npm test, groups: [contractors], permission_mode: bypassPermissions, expect: pass}
