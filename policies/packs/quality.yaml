name: quality
description: What a session's edits leave behind.
rules:
  - id: quality.debug-output
    aliases: [post:edit:console-warn, stop:check-console-log]
    check: true
    effect: warn
    profiles: [standard]
    reason: Debug output, such as console.log, is easily left in finished code.
    instead: Unless it is meant to stay, it can go before the work is handed over.
    settings:
      exempt:
        - ./**/{test,tests,__tests__,__mocks__,spec,e2e,fixtures,script,scripts,bin,examples}/**
        - "{*.test.*,*.spec.*,*_test.*,*_spec.*,test_*,conftest.py}"
        - "{*.config.*,*.conf.*,.*rc.*,gulpfile.*,gruntfile.*}"

  - id: quality.unchecked-edits
    aliases: [stop:format-typecheck, post:edit:typecheck]
    check: true
    effect: warn
    profiles: [standard]
    reason: Source files were edited, and no formatter, type checker or test has run since.
    instead: One batched check over them would show whether they still work. If none applies, it is enough to tell the user so.
    settings:
      commands:
        - pytest|py.test|unittest|tox|nox|mypy|pyright|basedpyright|ty|ruff|black|isort|flake8|pylint|py_compile
        - tsc|vue-tsc|svelte-check|eslint|prettier|biome|oxlint|stylelint|jest|vitest|mocha|ava
        - gofmt|goimports|golangci-lint|staticcheck|rustfmt|clang-format|clang-tidy|ctest|shellcheck|shfmt|bats
        - rspec|rubocop|phpunit|phpstan|pest|ktlint|swiftlint|invoke-pester
        - npm|pnpm|yarn|bun|turbo|nx|composer|hatch|pdm run *test*|*lint*|*check*|*format*|fmt|tsc|build*|verify|ci
        - npm|pnpm|yarn|bun|turbo|nx|composer|hatch test*|lint*|*check*|format*|fmt|tsc|build*
        - make|just|task|rake|gradle|gradlew|mvn|mvnw|sbt|bazel ** *test*|*lint*|*check*|format|fmt|build|verify|spec|ci
        - cargo|go|deno|dotnet|swift|dart|flutter|mix|zig test|nextest|check|clippy|vet|lint|analyze|fmt|format|build
        - cargo +* test|check|clippy|fmt|build
        - make $
        - "*test*.sh|*check*.sh|*lint*.sh|runtests.py|run_tests.py"
        - bash|sh *test*.sh|*check*.sh|*lint*.sh
        - python* *manage.py test|check
        - python* *runtests.py|*run_tests.py|test_*.py|*/test_*.py
        - manage.py|django-admin|rails|playwright|ng test
        - node --test|--check
        - pre-commit run

  - id: git.commit-quality
    aliases: [pre:bash:commit-quality]
    check: true
    effect: deny
    profiles: [strict]
    reason: This session's edits hold a debugger statement or a secret, which would be committed. A subject that is long or not in conventional form gets only a note.
    instead: Edit it out, then commit again.
    settings:
      subject_length: 72
      types: [feat, fix, docs, style, refactor, perf, test, build, ci, chore, revert]
