name: config
description: Linter and formatter settings. Creating a first one passes.
rules:
  - id: config.lint
    aliases: [pre:config-protection]
    effect: deny
    profiles: [standard]
    reason: This changes a linter's or formatter's settings, which hides a problem and does not fix it.
    instead: Fix the source that the tool complains about. If the setting is wrong, tell the user.
    match:
      changes:
        - .{eslintrc,prettierrc,stylelintrc,commitlintrc,markdownlintrc,oxlintrc}
        - .{eslintrc,prettierrc,stylelintrc,commitlintrc,oxlintrc}.{json,jsonc,json5,yml,yaml,toml,js,cjs,mjs,ts,cts,mts}
        - "{eslint,prettier,stylelint,commitlint,oxlint}.config.{js,cjs,mjs,ts,cts,mts}"
        # Shared settings that the files above extend.
        - "{eslint,prettier,stylelint}.{config.*,*.config,base,shared}.{js,cjs,mjs,ts,cts,mts}"
        - .{eslintrc,prettierrc,stylelintrc}{.,-}{base,shared,common}.{json,yml,yaml,js,cjs,mjs}
        - "!*.{test,spec,d}.*"
        - .{eslint,prettier,stylelint,markdownlint,biome,oxlint}ignore
        - .markdownlint{,-cli2}.{json,jsonc,yml,yaml,js,cjs,mjs,toml}
        - "{,.}biome.{json,jsonc}"
        - "{,.}{ruff.toml,pylintrc,pylintrc.toml,shellcheckrc}"
        - .{flake8,golangci.yml,golangci.yaml,golangci.toml,golangci.json}
        - .rubocop{,_todo}.{yml,yaml}
        - "!**/node_modules/**"
      existing: true
    unless:
      - zone: temporary
      - how: [metadata, folder]
      - command: prettier|biome|eslint|ruff
        how: in-place
      # Going back to what is committed undoes a change.
      - command: [git checkout * $, git checkout HEAD, git restore]
        without_flags: --source
    tests:
      - {expect: deny, shell: [sed -i s/error/off/ eslint.config.base.mjs, rm .eslintrc.base.json]}
      - {expect: deny, shell: [echo src >> .eslintignore, rm .Flake8, mv ruff.toml old.toml, rm .eslintrc*]}
      - {expect: deny, shell: "echo {} > biome.json", seen: [biome.json]}
      - {expect: pass, shell: ["echo {} > biome.json", sed -i s/a/b/ pyproject.toml, cp ruff.toml /tmp/]}
