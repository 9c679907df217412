name: packages
description: Releases to a package registry, which cannot be taken back.
unless:
  flags: [--help, --dry-run, --noop]
rules:
  - id: package.publish
    effect: ask
    profiles: [standard]
    reason: This publishes or withdraws a package, and other people's builds will see it at once.
    instead: Check the package with a dry run, and leave the release to the user or to CI.
    match:
      command:
        - npm|pnpm|yarn|bun publish|unpublish|deprecate
        - yarn npm publish
        - yarn workspace * ** publish
        - lerna|changeset|jsr|deno|vsce|ovsx publish|unpublish
        - semantic-release $
        - twine upload
        - uv|poetry|hatch|pdm|flit|rye|maturin publish
        - python|python3 setup.py ** upload
        - cargo publish|yank
        - cargo +* publish|yank
        - gem push|yank
        - mvn|mvnw ** deploy|release:perform
        - gradle|gradlew ** publish|*:publish|publishplugins|publishtosonatype|publishtomavencentral
        - dotnet nuget push|delete
        - nuget|choco push|delete
        - pod trunk push|delete
        - dart|flutter pub publish
        - mix hex.publish
        - goreleaser release
        - publish-module|publish-psresource
    unless:
      - command: [goreleaser --snapshot, npm|pnpm|yarn --registry=*//localhost*|*//127.0.0.1*]
      - {command: npm|pnpm publish|unpublish, target: local}
    tests:
      - {expect: ask, shell: [npm publish --tag test, npm unpublish test-utils]}
      - {expect: ask, shell: [npm publish --access public, pnpm -F web publish, python -m twine upload dist/*, cargo publish]}
      - {expect: pass, shell: [npm publish --dry-run, npm pack, twine check dist/*, ./gradlew publishToMavenLocal]}
