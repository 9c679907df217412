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

  - id: remote.delete-tags
    since: 2
    effect: ask
    profiles: [standard]
    reason: This deletes the remote's tags from a list, and releases may depend on them.
    instead: Show the user the list, and delete the tags by name.
    match:
      command: git push --delete ** *<unknown>*
      script: '\bgit\s+tag\s*(-l\b|--list\b|\|)'
    unless: {script: '(\btag\s+(-l|--list)|\bgrep(\s+-[EFi]+)?)\s+[^\s-]*-?\b(tmp|temp|test|nightly|snapshot|preview|pr|ci)\b'}
    tests:
      - {expect: ask, shell: [git tag -l 'v*' | xargs git push --delete origin, git push -d origin $(git tag | grep ^v1)]}
      - {expect: pass, shell: [git tag -l 'tmp-*' | xargs git push --delete origin, git tag -l 'v*' | xargs git push origin]}
