name: notes
description: Explanations for the model, each given once for its condition. The call runs.
rules:
  - id: docs.scratch-file
    aliases: [pre:write:doc-file-warning]
    effect: warn
    profiles: [standard]
    reason: This looks like a scratch document, and those tend to be left behind in the repository.
    instead: What is worth keeping fits in the existing documentation, such as docs/, and the rest in a temporary folder.
    settings: {once: true}
    match:
      writes:
        - "{notes,todo,scratch,temp,draft,brainstorm,spike,debug,wip}.{md,txt}"
        - "!./**/{doc,docs,documentation,.claude,.github,commands,skills,benchmarks,templates,.history,memory}/**"
        - "!~/.claude/**"
      how: plain
      existing: false
    unless: {zone: temporary}
    when: path.matches("/[A-Z]+[.][^/]+$|^[a-z]:/")
    tests:
      - {expect: warn, tool: Write, input: [{file_path: NOTES.md, content: x}, {file_path: src/WIP.txt, content: x}]}
      - {expect: warn, shell: echo x > TODO.md}
      - {expect: pass, shell: [echo x > docs/NOTES.md, echo x > README.md, echo x > todo.txt, echo x >> TODO.md]}
      - {expect: pass, shell: echo x > TODO.md, seen: [TODO.md]}

  - id: shell.dev-server
    aliases: [pre:bash:auto-tmux-dev, pre:bash:dev-server-block]
    effect: warn
    profiles: [standard]
    reason: This starts a development server in the foreground, where it holds the shell until the call times out.
    instead: In the background or in tmux it keeps running, and its log can still be read.
    settings: {once: true}
    match:
      background: false
      command:
        - npm|pnpm|yarn|bun run dev|dev:*|start|serve
        - npm|pnpm|yarn|bun dev|start|serve
        - next|nuxt|nuxi|astro|remix|vite|wrangler|fastapi dev
        - vite $
        - vite|ng|webpack|mkdocs|jekyll|hugo serve|server
        - python* *manage.py runserver
        - manage.py|django-admin runserver
        - flask ** run
        - rails server|s
        - php artisan serve
        - uvicorn|nodemon|webpack-dev-server|http.server
    unless: &detached [{via: [tmux, screen, timeout]}, {flags: [--help, --version]}]
    tests:
      - {expect: warn, shell: [npm run dev, cd web && pnpm dev, python manage.py runserver, npx vite]}
      - {expect: pass, shell: [npm run dev &, tmux new -d 'npm run dev', npx vite build, npm run dev-setup]}
      - {expect: pass, tool: Bash, input: {command: npm run dev, run_in_background: true}}

  - id: shell.long-running
    aliases: [pre:bash:tmux-reminder]
    effect: warn
    profiles: [strict]
    reason: Installs and builds can take longer than a call may.
    instead: In the background or in tmux they can finish, and their output is kept.
    settings: {once: true}
    match:
      background: false
      command:
        - npm|pnpm|yarn|bun install|ci|build
        - npm|pnpm|yarn|bun run build|build:*
        - yarn $
        - pip|pip3|poetry|bundle|composer|cargo|brew|apt|apt-get install
        - cargo|go|docker|podman|dotnet|bazel|gradle|gradlew build
        - docker compose build
        - mvn|mvnw ** install|package
        - make $
        - make all|build|install
    unless: *detached
    tests:
      - {expect: warn, shell: [npm install, cargo build --release, docker build .]}
      - {expect: pass, shell: [npm install &, npm ls, docker ps]}

  - id: git.push-reminder
    aliases: [pre:bash:git-push-reminder]
    effect: warn
    profiles: [strict]
    reason: A push shares these commits with other people, so it is worth a review of what goes out.
    instead: "`git log --stat @{upstream}..` shows them."
    settings: {once: true}
    match: {command: git push}
    unless: {flags: [--help, --dry-run]}
    tests:
      - {expect: warn, shell: git push origin topic}
      - {expect: pass, shell: [git push --dry-run, git stash push]}

  - id: context.compact
    aliases: [pre:edit-write:suggest-compact]
    check: true
    effect: warn
    profiles: [standard]
    reason: The conversation is growing long.
    instead: The end of the current step would be a good moment to suggest a compaction (/compact) to the user.
    settings: {edits: 50, every: 25}

  - id: context.loop
    aliases: [post:ecc-context-monitor]
    check: true
    effect: warn
    profiles: [standard]
    reason: The same call keeps being made, which can be a sign of a loop.
    instead: If its result is not changing, another approach or a question to the user may get further.
    settings: {repeats: 3, window: 5}

  - id: context.scope
    aliases: [post:ecc-context-monitor]
    check: true
    effect: warn
    profiles: [standard]
    reason: A change this wide is hard to review.
    instead: It is worth checking that its scope is still what the user asked for.
    settings: {files: 20}
