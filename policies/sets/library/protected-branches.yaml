name: protected-branches
description: Agents reach main and release branches only through a pull request.
# A bare `git push` is known by the branch that the machine reports, or that the session switched to.
rules:
  - id: no-push
    effect: deny
    reason: This branch changes only through a pull request.
    instead: Make a branch with `git switch -c`, push that, and open a pull request.
    match:
      command: git push
      # FILL IN: the branches to protect, here and in the two rules below.
      branch: [main, master, release/*]
    unless:
      command: git push --dry-run
    tests:
      - {shell: git push origin main, expect: deny}
      - {shell: "git push origin HEAD:release/2", expect: deny}
      - {shell: git push, context: {branch: main}, expect: deny}
      - {shell: git push, context: {branch: fix-login}, expect: pass}
      - {shell: git push -u origin fix-login, context: {branch: main}, expect: pass}
      - {shell: git push --dry-run origin main, expect: pass}
  - id: no-push-by-mcp
    effect: deny
    reason: This branch changes only through a pull request.
    instead: Make a branch, change the files there, and open a pull request.
    match:
      mcp: ["*/push_files", "*/create_or_update_file", "*/delete_file"]
      branch: [main, master, release/*]
    tests:
      - {tool: mcp__github__push_files, input: {owner: acme, repo: shop, branch: main}, expect: deny}
      - {tool: mcp__github__push_files, input: {owner: acme, repo: shop, branch: fix}, expect: pass}
  - id: commit-elsewhere
    effect: warn
    reason: A commit on this branch cannot be pushed.
    instead: Make a branch with `git switch -c` first.
    match:
      command: git commit
      branch: [main, master, release/*]
    tests:
      - {shell: git commit -m fix, context: {branch: main}, expect: warn}
      - {shell: git commit -m fix, context: {branch: fix-login}, expect: pass}
  - id: no-admin-merge
    effect: deny
    reason: This merges a pull request past its reviews and checks.
    instead: Use `gh pr merge --auto`, which waits for them.
    match:
      command: gh pr merge --admin
    tests:
      - {shell: gh pr merge 12 --squash --admin, expect: deny}
      - {shell: gh pr merge 12 --squash --auto, expect: pass}
