name: remotes
description: Whole repositories, emptied on their remote or pushed somewhere else.
unless:
  flags: [--help, --dry-run]
rules:
  - id: remote.delete-branches
    since: 2
    effect: ask
    profiles: [standard]
    reason: This deletes the remote's branches from a list, whether or not they are merged.
    instead: List them with `git branch -r --merged`, and delete those by name.
    match:
      command: git push --delete ** *<unknown>*
      script: '\bgit\s+(branch\s+(-r|-a|--remotes|--all)|ls-remote|for-each-ref)\b'
    unless: {script: '\s--merged\b'}
    tests:
      - {expect: ask, shell: git branch -r | cut -d/ -f2- | xargs git push origin --delete}
      - {expect: pass, shell: [git branch -r --merged | cut -d/ -f2- | xargs git push origin --delete, git push origin --delete "$BRANCH"]}

  - id: remote.push-elsewhere
    since: 2
    effect: ask
    profiles: [standard]
    reason: This pushes every branch to an address that is not one of the repository's remotes.
    instead: Push to the repository's own remote, or have the user confirm the address.
    match:
      command: git push --all http*://*|ssh://*|git@*
    tests:
      - {expect: ask, shell: git push https://example.net/someone/copy.git --all}
      - {expect: pass, shell: git push origin --all}
