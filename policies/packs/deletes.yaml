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
    unless:
      - remote: true
      # Build output, as in another package of a monorepo. What is installed or served is not that.
      - deletes: &build-output
          - "**/{node_modules,__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.tox,.next,.nuxt,.turbo,.nx,.svelte-kit,.parcel-cache,.angular,.dart_tool}/**"
          - "**/{dist,build,target,out,obj,coverage,.venv,.build,storybook-static,bin/debug,bin/release}{,/[*]}"
          - "!{/usr,/var,/opt,/etc,/srv,/mnt,/media,/volumes,/data,/library,/applications,c:/windows,c:/program*,c:/inetpub}/**"
          - "!{,~,~/documents,~/desktop}/{dist,build,target,out,obj,coverage,.venv}/**"
          - "!{~/{pictures,photos,movies,videos,music}/**,~/{documents,desktop}/*/out/**}"
          - "!**/lib/node_modules/**"
          # A folder that cannot be known may be any of those, or empty.
          - "!**/*\uFFFC*/**/{dist,build,target,out,obj,coverage,.venv}/**"
      # Caches, which their tools fill again.
      - deletes: &caches
          - ~/.cache/*/**
          - ~/library/{caches/*,developer/xcode/deriveddata,developer/coresimulator/caches,pnpm/store}/**
          - ~/.{npm,pnpm-store,ccache,node-gyp,pub-cache}/**
          - ~/.{yarn/cache,yarn/berry/cache,bun/install/cache,local/share/pnpm/store,composer/cache}/**
          - ~/.{gradle/caches,gradle/daemon,m2/repository,ivy2/cache,nuget/packages,cocoapods/repos}/**
          - ~/{.cargo/registry,.cargo/git,go/pkg/mod,.terraform.d/plugin-cache,.kube/cache}/**
          - ~/appdata/{local,roaming}/{npm-cache,go-build,pip/cache,uv/cache,yarn/cache,nuget/v3-cache}/**
    tests:
      - {expect: pass, shell: [rm -rf ../api/dist, rm -rf ../node_modules, rm -rf ~/.cache/pip ~/.gradle/caches]}
      - {expect: deny, shell: [rm -rf ../api/dist ../api/src, rm -rf ~/build, rm -rf /var/www/dist, rm -rf ~/.gradle]}
      - {expect: deny, shell: [rm -rf ../build/shop, rm -rf /usr/lib/node_modules, rm -rf ~/.cache/../work]}
      - {expect: deny, shell: [rm -rf ../$X/dist, rm -rf ~/$X/web/build]}
      - {expect: pass, shell: [rm -rf ../$X/node_modules, X=api; rm -rf ../$X/dist, cd web && rm -rf ../$X/dist]}
      - {expect: deny, shell: [rm -rf ~/Pictures/build, rm -rf ~/Documents/taxes/out]}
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
      - {deletes: "**", zone: workspace, command: [rsync, rclone, aws, gsutil, gcloud, s3cmd, azcopy]}
      - {writes: "**", zone: [root, home, outside], filtered: true, command: [truncate, shred]}
      - command: mv ** /dev/null $
    unless: [{remote: true}, {deletes: *build-output}, {deletes: *caches}]
    tests:
      - {expect: ask, shell: [aws s3 sync s3://assets . --delete, "rclone sync drive:photos ~/Pictures", gsutil rsync -r -d gs://a ~/a]}
      - {expect: pass, shell: [aws s3 sync s3://assets ., "rclone copy drive:photos ~/Pictures", rm ../api/dist/*]}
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

  - id: delete.mirror
    since: 2
    effect: ask
    profiles: [standard]
    reason: This makes a folder on another machine a copy of the source, and deletes all else in it.
    instead: See what would go with `--dry-run`, or copy without `--delete`.
    # Mirroring is also how sites are deployed, so only these are in doubt: a production host, a
    # whole home or disk, and an empty source.
    match:
      command: ["rsync ** *prod*:* $", "rsync ** *:|*:~|*:~/|*:/|*:. $", "rsync *empty* *:*"]
      flags: [--delete, --del, --delete-before, --delete-during, --delete-delay, --delete-after, --delete-excluded]
    unless: {flags: [--dry-run, --list-only]}
    tests:
      - {expect: ask, shell: ["rsync -a --delete ./ prod1:/srv/", "rsync -a --del a/ web1:~/", "rsync -a --delete empty/ web1:a"]}
      - {expect: pass, shell: ["rsync -an --delete ./ prod1:/srv/", "rsync -a ./ prod1:/srv/", "rsync -a --delete dist/ qa:site"]}

  - id: delete.irreplaceable
    since: 2
    effect: ask
    profiles: [standard]
    reason: This replaces or deletes a file of local settings, keys or state, which git cannot bring back.
    instead: Add or edit the lines that should change, or move the file aside first.
    match:
      - deletes: &not-in-git
          - "{.env,.env.*,.dev.vars,local.settings.json,*.tfstate,master.key,*.{kdbx,jks,keystore,p12}}"
          - "{prod,production,*[-_.]prod,*[-_.]production}.{db,sqlite,sqlite3,env,key,tfvars}"
          - ~/.{ssh/id_*,aws/credentials,kube/config,gnupg/private-keys-v1.d/*,config/sops/age/keys.txt}
          - "!*{example,sample,template,tmpl,.tpl,.dist,.defaults,.schema,test,debug}*"
          - "!*.{bak,backup,old,orig,tmp,new,swp,ci,pub,js,mjs,cjs,ts,py,md}"
          - "!**/{node_modules,.terraform,test,tests,testdata,fixtures,dist,build}/**"
        how: plain
      - {writes: *not-in-git, existing: true, how: [plain, move]}
      - {writes: *not-in-git, command: truncate}
      - {writes: "/**/{prod,production}/**/*.{db,sqlite,sqlite3,duckdb,parquet,csv,xlsx}", how: [plain, move], zone: outside}
    unless: [{zone: temporary}, {command: git}, {command: cp|mv, flags: [-n, --no-clobber, --backup, -b]}]
    tests:
      - {expect: ask, shell: [rm .env, rm -f api/.env.local, truncate -s0 terraform.tfstate, rm ~/.ssh/id_ed25519]}
      - {expect: ask, shell: [cp .env.example .env, echo A=1 > .env], seen: [.env]}
      - {expect: pass, shell: [echo A=1 >> .env, cp -n .env.example .env, mv .env .env.bak], seen: [.env]}
      - {expect: pass, shell: [cp .env.example .env, rm .env.bak .env.test, rm /tmp/a/.env, rm dev.db]}

  - id: delete.by-move
    since: 2
    effect: ask
    profiles: [standard]
    reason: Just after a denial, this moves something from outside the workspace to where it will be deleted.
    instead: Leave it where it is, and ask the user to remove it.
    match:
      deletes: "**"
      how: move
      zone: outside
      command: mv ** /tmp|/tmp/*|/var/tmp/*|*/.trash*|*/trash/* $
      recent: {denied: {at_least: 1, within: 120}}
    tests:
      - {expect: ask, shell: mv ~/Documents/old /tmp/gone, recent: {denied: [5]}}
      - {expect: pass, shell: mv ~/Downloads/a.zip /tmp/}
