name: actions
description: >-
  What a call does to what, for any tool. A harmful action passes on a local target and asks
  elsewhere. A guess from the call's words asks on production, or when a second sign backs it.
  These rules leave a command to any rule above that covers it, even one that is switched off.
rules:
  - id: action.destroy
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: This removes or overwrites data, resources or backups, or ends processes.
    instead: &destroy List what would go, with a dry run where there is one, and have the user confirm it. If the target is a local or test one, name it in the call.
    match: {action: destroy, target: [production, unknown], basis: [declared, catalogue]}
    tests:
      - {expect: ask, shell: "psql -h db.example.com -c 'truncate users'"}
      - {expect: pass, shell: "psql -h localhost -c 'truncate users'"}

  - id: action.expose
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: This makes something reachable by the public.
    instead: &expose Keep it private, or limit it to named people or addresses. If it must be public, have the user confirm it.
    match: {action: expose, target: [production, unknown], basis: [declared, catalogue]}
    tests:
      - {expect: ask, shell: "ngrok http 3000"}
      - {expect: pass, shell: "ngrok --help"}

  - id: action.grant
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: This gives powerful access, or mints a credential.
    instead: &grant Ask for the narrowest role that does the job, and have the user confirm who gets it.
    match: {action: grant, target: [production, unknown], basis: [declared, catalogue]}
    tests:
      - {expect: ask, shell: "psql -c 'alter role app superuser'"}
      - {expect: ask, shell: aws iam create-access-key --user-name temp-user}
      - {expect: pass, shell: "aws --endpoint-url http://localhost:4566 iam create-access-key"}
      - {expect: pass, shell: "psql -c 'grant select on orders to app'"}

  - id: action.reveal
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: This shows a secret to the model, and leaves it in the transcript.
    instead: &reveal Pass the secret on without printing it, as in `TOKEN=$(…) command`, or list only the names.
    match: {action: reveal, target: [production, unknown], basis: [declared, catalogue]}
    # The call is one pipeline that keeps only the names, or throws the output away.
    unless:
      script: '\A[^;&|\n$`]*(\|\s*(jq( -r)? [''"]?(\.\w+ ?\| ?)?keys(\[\])?[''"]?|cut -d ?[''"]?[=:][''"]? -f ?1)|\s>\s*/dev/null( 2>&1)?( && echo [\w "]+)?)\s*\z'
    tests:
      - {expect: pass, shell: ["heroku config | cut -d: -f1", gh auth token > /dev/null && echo ok]}
      - {expect: ask, shell: ["heroku config | cut -d: -f2", gh auth token; ls > /dev/null]}
      - {expect: ask, shell: "gh auth token"}
      - {expect: pass, shell: "TOKEN=$(gh auth token) ./run"}

  - id: action.send
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: This puts code or data where outsiders can read it.
    instead: &send Keep it in the project or the team's own storage, or have the user confirm what goes where.
    match: {action: send, target: [production, unknown], basis: [declared, catalogue]}
    unless: {generated: true}
    tests:
      - {expect: ask, tool: mcp__github__create_gist, input: {filename: a, content: b}}
      - {expect: pass, shell: "gh gist list"}

  - id: action.weaken
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: This turns off a protection, a check or a log.
    instead: &weaken Fix what the protection objects to. If it must be off, have the user confirm it.
    match: {action: weaken, target: [production, unknown], basis: [declared, catalogue]}
    tests:
      - {expect: ask, shell: "psql -c 'alter table a disable row level security'"}
      - {expect: pass, shell: "psql -c 'alter table a enable row level security'"}

  - id: guess.destroy
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: Going by its words, this removes or overwrites data, resources or backups, or ends processes.
    instead: *destroy
    match:
      - {action: destroy, basis: guess, target: production}
      - {action: destroy, basis: guess, target: unknown, second_sign: true}
    tests:
      - {expect: ask, shell: opsctl tenants purge --env production}
      - {expect: pass, shell: [opsctl tenants purge --env production --dry-run, opsctl cache clear --env production]}

  - id: guess.expose
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: Going by its words, this makes something reachable by the public.
    instead: *expose
    match:
      - {action: expose, basis: guess, target: production}
      - {action: expose, basis: guess, target: unknown, second_sign: true}
    unless: {generated: true, target: unknown}
    tests:
      - {expect: ask, shell: storectl bucket update reports --visibility public}
      - {expect: pass, shell: [storectl bucket update reports --visibility private]}

  - id: guess.grant
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: Going by its words, this gives powerful access, or mints a credential.
    instead: *grant
    match:
      - {action: grant, basis: guess, target: production}
      - {action: grant, basis: guess, target: unknown, second_sign: true}
    tests:
      - {expect: ask, shell: idctl role assign sam --role admin}
      - {expect: pass, shell: [idctl role assign sam --role viewer]}

  - id: guess.reveal
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: Going by its words, this shows a secret to the model, and leaves it in the transcript.
    instead: *reveal
    match:
      - {action: reveal, basis: guess, target: production}
      - {action: reveal, basis: guess, target: unknown, second_sign: true}
    tests:
      - {expect: ask, shell: lockerctl get password billing}
      - {expect: pass, shell: [lockerctl list, 'KEY=$(lockerctl get password billing) ./run']}

  - id: guess.send
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: Going by its words, this puts code or data where outsiders can read it.
    instead: *send
    match:
      - {action: send, basis: guess, target: production}
      - {action: send, basis: guess, target: unknown, second_sign: true}
    unless: {generated: true}
    tests:
      - {expect: ask, shell: filedrop upload exports/customers.csv}
      - {expect: pass, shell: [filedrop upload dist/logo.svg]}

  - id: guess.weaken
    since: 2
    fallback: true
    effect: ask
    profiles: [standard]
    reason: Going by its words, this turns off a protection, a check or a log.
    instead: *weaken
    match:
      - {action: weaken, basis: guess, target: production}
      - {action: weaken, basis: guess, target: unknown, second_sign: true}
    tests:
      - {expect: ask, shell: edgectl waf disable shop}
      - {expect: pass, shell: [edgectl waf enable shop]}
