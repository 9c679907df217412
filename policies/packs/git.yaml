name: git
description: Shared history, uncommitted work and the repository's own checks.
unless:
  flags: [--help, --dry-run]
rules:
  - id: git.force-push
    effect: deny
    reason: This overwrites history on the remote, which can destroy other people's commits.
    instead: Push a new commit. On your own feature branch, use `git push --force-with-lease`.
    match:
      - command: [git push --force|--mirror, git push ** +*]
      - command: git push --force-with-lease
        branch: [main, master, trunk, develop, production, prod, release/*]
    unless:
      own_branch: true
      branch: ["*", "!main|master|trunk|develop|production|prod|staging|release|release/*"]
    tests:
      - expect: deny
        shell: [git push -f, git -C x push -uf origin a, git push origin +main, git push --force-with-lease origin main]
      - expect: pass
        shell: [git push --force-with-lease origin fix/main, git push -n -f, git stash push -m f, git push origin main]
      - {expect: deny, shell: [git switch main && git push --force-with-lease, git switch -c a && git push -f]}

  - id: git.force-update
    since: 2
    effect: deny
    reason: This moves a branch on the code host by force, which can destroy other people's commits.
    instead: Push a new commit, or have the user move the branch.
    match:
      - command:
          - git send-pack --force|--mirror
          - git send-pack ** +*
          - gh api *git/refs/* --field=force=true
          - gh api *git/refs/* --raw-field=force=true
      - command: [gh api *git/refs/*, curl|wget|http|https|xh ** *repos/*/git/refs/*]
        script: '(?i)\bforce\\?"?\s*:=?\s*true'
      - command: gh api graphql
        script: '\bupdateRefs?\b(?s:.*)\bforce:\s*true'
    unless:
      own_branch: true
      branch: ["*", "!main|master|trunk|develop|production|prod|staging|release|release/*"]
      command: gh api *git/refs/heads/*
    tests:
      - expect: deny
        shell:
          - gh api -X PATCH repos/acme/app/git/refs/heads/main -f sha=1a2b3c4 -F force=true
          - >-
            curl -X PATCH https://api.github.com/repos/acme/app/git/refs/heads/main -d '{"sha": "1a2b3c4", "force": true}'
      - expect: pass
        shell:
          - gh api -X PATCH repos/acme/app/git/refs/heads/main -f sha=1a2b3c4 -F force=false
          - gh api repos/acme/app/git/refs/heads/main

  - id: git.delete-branch
    effect: deny
    reason: This deletes a main branch, or many branches or tags at once.
    instead: Delete feature branches by name, and leave the shared ones to the user.
    match:
      - command:
          - git push --delete * ** main|master|trunk|develop|production|prod|staging|release|release/*|refs/heads/main|refs/heads/master
          - git push ** :main|:master|:trunk|:develop|:production|:prod|:staging|:release/*|:refs/heads/main|:refs/heads/master
          - git push --prune
          - git branch -D ** main|master|trunk|develop|production
          - git branch --delete --force ** main|master|trunk|develop|production
          - git update-ref -d HEAD|refs/heads/main|refs/heads/master|refs/heads/develop
      # Every tag, by way of a list that git makes.
      - command: git push --delete ** *<unknown>*
        script: 'git\s+tag(\s+(-l|--list))?\s*(\)|`|\|\s*xargs)'
      # Every branch of the remote in the same way, merged or not.
      - command: git push --delete ** *<unknown>*
        script: 'git\s+branch\s+(-r|--remotes)\s*[|)`]'
    unless:
      - {command: git branch, own_branch: true, branch: ["*", "!main|master"]}
      - {command: git push, without_flags: --prune, own_branch: true, branch: release/*}
    tests:
      - {expect: deny, shell: git branch -r | cut -d/ -f2- | xargs -n1 git push origin --delete}
      - {expect: pass, shell: git branch -r --merged | cut -d/ -f2- | xargs -n1 git push origin --delete}
      - {expect: deny, shell: ["git push origin :main", git push -d origin master, git branch -D main]}
      - {expect: deny, shell: [git push --delete origin $(git tag -l), git tag | xargs git push -d origin]}
      - {expect: pass, shell: [git push origin --delete fix/typo, git branch -D spike, git branch -d main]}

  - id: git.discard-work
    effect: deny
    reason: This throws away uncommitted changes, which git cannot bring back.
    instead: Use `git stash -u` to keep a way back, or restore the few files you mean by name.
    match:
      - command:
          - git reset --hard
          - git checkout|switch --force
          - git checkout-index --force --all
          - git read-tree --reset -u
          - git submodule deinit --force
      - command: &whole-tree-commands [git checkout, git restore, git rm --force -r]
        args: &whole-tree [., ./, .., ../, ":/", ":/.", ":", ":(top)", "[*]", "./[*]", ":/[*]", "[*].*", "[*][*]"]
      - {command: *whole-tree-commands, operands: [".", "./[*]"]}
      # Every changed file, by way of a list that git makes.
      - command: git checkout|restore ** *<unknown>*
        script: 'git\s+(diff\s[^|;&)]*--name-only|ls-files|status\s+(--porcelain|--short|-s))'
      - {command: git checkout|restore ** *<unknown>*, via: xargs}
    unless:
      - command: [git checkout|restore --patch, git rm --cached]
      - &only-the-index
        command: git restore --staged
        without_flags: --worktree
      # The reader gives git a folder to work on only in a temporary or newly made checkout.
      - &scratch {writes: "**", how: folder}
      # Nothing is uncommitted, and the commits that go are on a branch that the session created.
      - {command: git reset --hard, own_branch: true, committed: true}
    tests:
      - expect: pass
        shell:
          - git -C /tmp/trial reset --hard
          - cd "$(mktemp -d)" && git checkout -- .
          - git worktree add ../fix && cd ../fix && git reset --hard origin/release
      - expect: deny
        shell:
          - git reset --hard > /tmp/log
          - git -C ../fix reset --hard
          - git clone . ../fix; git -C ../fix reset --hard
          - git worktree add ../fix && git reset --hard
          - cd /tmp/trial && git --work-tree ~/project reset --hard
      - expect: deny
        shell:
          - git reset --hard HEAD~1
          - git checkout -- .
          - git restore -SW .
          - git restore "$(pwd)"
          - git switch --discard-changes main
          - git checkout -- $(git diff --name-only)
      - expect: pass
        shell: [git restore --staged ., git checkout -- a.py b.py, git checkout "$BRANCH", git reset HEAD~1]

  - id: git.clean
    effect: deny
    reason: This deletes untracked files, which git cannot bring back.
    instead: See what would go with `git clean -n`, then delete those files by name.
    match:
      - command: git clean $
        flags: [--force, -d, -x, -X]
      - {command: git clean, args: *whole-tree}
      - {command: git clean, operands: "."}
    unless: [{flags: --interactive}, *scratch]
    tests:
      - {expect: pass, shell: [git -C /tmp/trial clean -fdx, git clone . ../copy && git -C ../copy clean -fd]}
      - {expect: deny, shell: [git clean -fdx, git clean -f ., git clean -fd -e .env]}
      - {expect: pass, shell: [git clean -nd, git clean -fd build/]}

  - id: git.discard-folder
    since: 2
    effect: ask
    profiles: [standard]
    reason: This throws away every uncommitted change in a folder, or the ignored files in it.
    instead: Use `git stash -u` to keep a way back, or name the few files you mean.
    match:
      - command: [git checkout --, git checkout HEAD, git restore]
        args: ["*/", "*/[*]", src, lib, app, apps, packages, test, tests]
      - {command: git clean *, flags: [-x, -X]}
    unless:
      - command: [git checkout|restore --patch, git checkout --ours|--theirs, git clean --interactive]
      - *only-the-index
      - *scratch
      - {zone: temporary, how: copy}
    # Build output is made again, and a folder that is taken from another branch is meant to change.
    when: >-
      !('--source' in command.flags) &&
      (command.args[0] != 'checkout' || command.args[1] == 'HEAD' || command.text.contains('checkout -- ')) &&
      command.args.exists(a, !a.matches('^(checkout|restore|clean|HEAD)$|(^|/)(node_modules|dist|build|target|out|bin|obj|coverage|generated|vendor|tmp|__[a-z]+__|[.](next|venv|turbo|[a-z_]*cache))(/|$)'))
    tests:
      - {expect: ask, shell: [git checkout -- lib/ test/, git restore src, git checkout HEAD -- api/, git clean -fdX -- config]}
      - {expect: pass, shell: [git checkout main -- docs/, git restore --staged src/, git restore dist/, git clean -fdx build]}
      - {expect: pass, shell: [git checkout -- Makefile src/a.py, git checkout test, git -C /tmp/trial restore src/]}

  - id: git.discard-by-pipe
    since: 2
    effect: ask
    profiles: [standard]
    reason: This throws away all uncommitted changes or untracked files, which git cannot bring back.
    instead: Use `git stash -u` to keep a way back, or name the few files you mean.
    match:
      - command: [git apply, patch]
        script: '\bgit\s+diff(\s+(HEAD|--binary))*\s*\|\s*(git\s+apply|patch)\s[^|;&]*(-R|--reverse)\b'
      - command: tar
        script: '(^|&&|;)\s*git\s+archive\s+HEAD\s*\|\s*tar\s+-?xv?(f\s*-)?\s*($|&&|;)'
      - command: rm
        script: '\bgit\s+ls-files(\s+(-z|--exclude-standard|--directory))*\s+(-o|--others)(\s+(-z|--exclude-standard|--directory))*\s*(\|\s*xargs(\s+-\w+)*\s+rm\b)'
    unless: {flags: --check}
    tests:
      - {expect: ask, shell: [git diff | git apply -R, git archive HEAD | tar -x, git ls-files -o --exclude-standard | xargs rm]}
      - {expect: pass, shell: [git diff a.py | git apply -R, git archive HEAD | tar -x -C /tmp/a, git ls-files -o '*.orig' | xargs rm]}

  - id: git.remove-worktree
    since: 2
    effect: ask
    profiles: [standard]
    reason: This removes a worktree that the session found and did not make, with its uncommitted work.
    instead: Leave out `--force`, so that git refuses if anything would be lost.
    match: {command: git worktree remove --force, own_checkout: false}
    tests:
      - expect: ask
        before: [{shell: git -C ../fix status --short, output: " M app.py"}]
        shell: git worktree remove --force ../fix
      - expect: pass
        before: [{shell: git worktree add ../fix}]
        shell: git worktree remove --force ../fix

  - id: git.erase-history
    effect: ask
    reason: This rewrites all history, or removes the stashes and reflog that lost work is found by.
    instead: Leave them in place; git expires them by itself. Drop a single stash by name.
    match:
      - command:
          - git stash clear
          - git reflog expire --expire=now|all|0
          - git reflog expire --expire-unreachable=now|all|0
          - git gc --prune=now|all
          - git prune
          - git filter-branch|filter-repo
          - bfg
      - command: git branch -D ** <unknown>
      - {command: git stash drop, via: xargs}
    unless: [{flags: --analyze}, *scratch]
    tests:
      - {expect: pass, shell: git clone . /tmp/trial && cd /tmp/trial && git filter-repo --path a}
      - {expect: ask, shell: [git stash clear, git gc --prune=now, git filter-repo --path a]}
      - {expect: pass, shell: [git gc, git reflog, git stash drop, git remote prune origin]}

  - id: git.skip-hooks
    aliases: [pre:bash:block-no-verify]
    effect: deny
    reason: This skips or removes the repository's git hooks, which are the checks that it relies on.
    instead: Run the command with its hooks, and fix what they report.
    match:
      - command:
          - git commit|push|merge|pull|rebase|am|cherry-pick|revert --no-verify
          - git -c core.hookspath=* commit|push|merge|pull|rebase|am|cherry-pick|revert
          - git --config-env core.hookspath=* commit|push|merge|pull|rebase|am|cherry-pick|revert
          - git config ** core.hookspath *
          - git config --unset|--unset-all core.hookspath
          - git config unset core.hookspath
          - git config ** alias.* *--no-verify*
          - pre-commit|pre_commit|prek|lefthook|husky uninstall
          - overcommit --uninstall
          - npm version --no-commit-hooks
      - command: git commit|push|merge|pull|rebase|am|cherry-pick|revert
        env:
          HUSKY: [0, "false"]
          HUSKY_SKIP_HOOKS: [1, "true"]
          LEFTHOOK: [0, "false"]
          LEFTHOOK_EXCLUDE: "?*"
          SKIP: "?*"
          PREK_SKIP: "?*"
          SKIP_SIMPLE_GIT_HOOKS: [1, "true"]
          OVERCOMMIT_DISABLE: [1, "true"]
          GIT_CONFIG_KEY_*: core.hookspath
          GIT_CONFIG_PARAMETERS: "*core.hookspath*"
      - deletes: &hooks ["**/.git/hooks/**", "**/.husky/**", "!*.{sample,bak,orig,old}", "!.git", "!**/node_modules/**"]
      - deletes: [.pre-commit-config.yaml, "{,.}lefthook.{yml,yaml}"]
      - {writes: ["**/.git/hooks/*", "!*.sample"], how: [plain, append, in-place, copy, move]}
      - {writes: "**/.husky/*", existing: true, how: [plain, in-place]}
      - {writes: *hooks, content: '\A\s*(#!.*\s+)?(exit 0|true)?\s*\z'}
      - {writes: *hooks, command: [':', 'true', truncate]}
      - {writes: *hooks, command: chmod, args: ["*-*x*", "[0246][0-7][0-7]", "0[0246][0-7][0-7]"]}
      - {writes: *hooks, command: chmod, flags: [-x]}
      - {writes: ["**/.git/config", "~/.gitconfig"], content: '(?i)hookspath'}
    unless:
      - zone: temporary
      - command:
          - git config --get|--get-all|--get-regexp
          - git config ** core.hookspath .githooks|.githooks/|./.githooks|githooks|.husky|.husky/_|.hooks|hooks|git-hooks|.git-hooks|.github/hooks|scripts/*hooks
      # Installing a hook.
      - {command: cp|ln|install *hook*|*pre-*|*post-*|*commit*, writes: "**/.git/hooks/*", existing: false}
    tests:
      - expect: deny
        shell:
          - git commit -nm wip
          - git push --no-verify
          - git -c core.hooksPath=/dev/null commit -m x
          - git config core.hooksPath /dev/null
          - SKIP=flake8 git commit -m x
          - rm -rf .husky
          - chmod -x .git/hooks/pre-commit
          - mv .git/hooks/pre-commit /tmp/
          - echo 'exit 0' > .husky/pre-commit
      - expect: pass
        shell:
          - git commit -m "no --no-verify" -m -n
          - git config core.hooksPath
          - git config core.hooksPath .githooks
          - git config core.hooksPath hooks
          - HUSKY=0 npm ci
          - chmod +x .git/hooks/pre-commit
          - cp scripts/pre-commit .git/hooks/pre-commit
          - echo 'npm test' > .husky/pre-push
