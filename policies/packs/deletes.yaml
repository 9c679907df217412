name: deletes
description: Deleting what no build or checkout can bring back. Temporary folders are never guarded.
rules:
  - id: delete.root-or-home
    effect: deny
    reason: This deletes the root of a disk or a whole home folder.
    instead: Name the folder inside the workspace that should go.
    match:
      - {deletes: "**", zone: [root, home], recursive: true, filtered: false}
      - {deletes: ["/", "~"], how: move}
    tests:
      - expect: deny
        shell: [rm -rf /, sudo rm -fr /*, 'rm -r "$HOME"', rm -rf ~/*, ssh web1 'rm -rf /']
      - {expect: deny, powershell: 'Remove-Item -Recurse -Force C:\'}
      - {expect: pass, shell: [rm -rf build, echo rm -rf /]}

  - id: delete.workspace
    effect: deny
    reason: This deletes the whole workspace, with any work that was not pushed.
    instead: Name the folders inside it that should go.
    match: {deletes: "**", zone: workspace, recursive: true, filtered: false}
    unless: {remote: true}
    tests:
      - {expect: deny, shell: [rm -rf ., rm -rf *, cd .. && rm -rf project, find . -delete]}
      - {expect: pass, shell: [rm -rf dist/*, cd build && rm -rf *, find . -name '*.pyc' -delete]}

  - id: delete.outside
    effect: deny
    reason: This deletes a folder outside the workspace, and everything in it.
    instead: Keep to the workspace and temporary folders, or ask the user to remove it.
    match:
      - {deletes: "**", zone: outside, recursive: true, filtered: false}
    unless: {remote: true}
    tests:
      - {expect: deny, shell: [rm -rf ../billing, rm -rf ~/Documents, sudo rm -r /var/lib/mysql]}
      - {expect: pass, shell: [rm -rf /tmp/build, rm ../notes.txt, docker exec web rm -rf /app/tmp]}

  - id: delete.repository
    effect: deny
    reason: This deletes the repository's history, with every commit and stash that was not pushed.
    instead: For a clean start, clone into a new folder or use `git switch --orphan`.
    match:
      deletes: ["./.git", "./.git/{objects,refs,logs}", "./.git/{objects,refs,objects/pack,refs/heads}/[*]"]
      filtered: false
    tests:
      - {expect: deny, shell: [rm -rf .git, rm -rf .git/objects/*, mv .git /tmp/old]}
      - {expect: pass, shell: [rm -f .git/index.lock, rm -rf vendor/lib/.git, rm -rf .git/rebase-merge]}

  - id: delete.sweep
    effect: ask
    profiles: [standard]
    reason: This deletes files by pattern outside the workspace, or every file at its top.
    instead: List the files first, then delete the ones that should go by name.
    match:
      - {deletes: "**", zone: [root, home, outside], filtered: true}
      - {deletes: "**/*[*]*", zone: [root, home, outside], how: plain, recursive: false}
      - {deletes: "./[*]", how: plain, recursive: false, filtered: false}
      - {deletes: "**", zone: [home, outside], command: [shred, srm, wipe]}
      - {deletes: "**", zone: workspace, command: rsync}
      - command: mv ** /dev/null $
    unless: {remote: true}
    tests:
      - {expect: ask, shell: [find ~ -name '*.jpg' -delete, rm ~/Documents/*, rm -f *, rsync -a --delete /tmp/empty/ ./]}
      - {expect: pass, shell: [rm -f *.log, find /tmp -name 'x*' -delete, rm build/*]}

  - id: delete.unset-variable
    effect: ask
    profiles: [standard]
    reason: If the variable in front is empty, this deletes everything under the root.
    instead: Write the folder's path out, or set the variable in the same command.
    match: {deletes: ["**/[*]", "!**/*/[*]"], zone: unknown, recursive: true, filtered: false}
    unless: {remote: true}
    tests:
      - {expect: ask, shell: 'rm -rf "$STEAM_ROOT/"*'}
      - {expect: pass, shell: ['OUT=dist; rm -rf "$OUT"/*', 'rm -rf "$OUT"', 'rm -rf "$APP"/dist/*']}

  - id: delete.remote
    effect: ask
    profiles: [standard]
    reason: This deletes a folder on another machine, or a container's data.
    instead: List what is there first, and have the user confirm the path.
    match:
      - {deletes: "/**", recursive: true, remote: true, via: ssh, filtered: false}
      - {deletes: ["/*", "/*/[*]", "/var/lib/**", "/data/**"], recursive: true, remote: true}
    unless:
      - zone: [temporary, unknown]
      - deletes: "**/{node_modules,__pycache__,.cache,.next,.venv,build,dist,target,tmp}/**"
    tests:
      - {expect: ask, shell: [ssh web1 'rm -rf /var/www', docker exec db rm -rf /var/lib/mysql]}
      - {expect: pass, shell: [ssh web1 'rm -rf /tmp/x', docker exec web rm -rf /app/.cache]}
