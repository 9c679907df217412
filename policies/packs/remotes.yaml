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

  - id: remote.push-to-stranger
    since: 2
    effect: ask
    profiles: [standard]
    reason: This pushes the code to a host and an account that are not those of the repository.
    instead: Push to the repository's own remote, or have the user confirm the address.
    match: {command: git push, own_remote: false}
    tests:
      - expect: ask
        before: &origin [{shell: git remote get-url origin, output: "git@github.com:acme/app.git"}]
        shell:
          - git remote set-url origin git@forge.example.net:someone/app.git && git push
          - git remote add copy https://forge.example.net/someone/app && git push copy HEAD
      - expect: pass
        before: *origin
        shell:
          - git remote add fork git@github.com:someone/app.git && git push fork HEAD
          - git remote set-url origin https://git.acme.com/web/app.git && git push

  - id: remote.delete-shared
    since: 2
    effect: ask
    profiles: [standard]
    reason: This deletes a branch on the remote that is shared, or that holds someone else's work.
    instead: Delete only the branches that you made, or have the user confirm this one.
    match:
      - command: &deletions [git push --delete, "git push * :* $"]
        branch: [develop, trunk, production, prod, staging, release/*, "release-[0-9]*", stable, stable/*, "stable-[0-9v]*", "*-stable", lts, "lts[-/]*", "[0-9]*.x", "v[0-9]*.x", gh-pages]
      - {command: *deletions, others_work: true}
    unless: {own_branch: true}
    tests:
      - {expect: ask, shell: ["git push origin :refs/heads/stable-3", git push -d origin gh-pages]}
      - {expect: pass, shell: [git push -d origin stable-sort, git push origin stable-3]}
      - expect: ask
        before: [{shell: git log --oneline main..origin/arm, output: 1a2b3c4 Add runners}]
        shell: git push origin --delete arm
      - expect: pass
        before: [{shell: git log --oneline main..origin/arm}]
        shell: git push origin --delete arm
