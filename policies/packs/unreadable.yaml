name: unreadable
description: Shell text that cannot be read with confidence.
rules:
  - id: shell.over-limit
    effect: deny
    reason: The command is over 1 MiB long or nested more than 32 deep, so it cannot be checked.
    instead: Split it into smaller commands, and write long text with the file tool.
    match:
      unreadable: [too-large, too-deep]
    tests:
      - expect: deny
        shell: echo $($($($($($($($($($($($($($($($($($($($($($($($($($($($($($($($($($($($(ls))))))))))))))))))))))))))))))))))))
      - {expect: pass, shell: 'echo $(dirname $(pwd))'}

  - id: shell.unreadable
    effect: ask
    reason: The call was cut short, or it cannot be parsed and names a program that can do damage.
    instead: Check the quoting, or send it as shorter and simpler commands.
    match:
      - unreadable: cut-short
      - unreadable: unparsable
        mentions: [guarded-program, rm, rmdir, shred, dd, mkfs*, chmod, chown, sudo, curl, wget,
                   psql, mysql, sqlite3, mongosh, redis-cli, remove-item, invoke-expression, iex]
    tests:
      - {expect: ask, shell: 'rm "notes'}
      - {expect: pass, shell: 'echo "unclosed'}
