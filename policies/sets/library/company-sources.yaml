name: company-sources
description: Code is pushed only to the company's repositories, and packages come only from its registries.
rules:
  - id: our-remotes
    effect: deny
    reason: Code goes only to the company's own repositories.
    instead: Push to the company's remote, or ask the user to push this themselves.
    match:
      command: git push
      repo: "*"
    unless:
      # FILL IN: your repositories, here and in this rule's tests.
      repo: github.com/your-company/*
    tests:
      - {shell: git push, context: {remotes: {origin: "git@github.com:your-company/shop.git"}}, expect: pass}
      - {shell: git push, context: {remotes: {origin: "git@github.com:stranger/shop.git"}}, expect: deny}
      - {shell: "git push https://gitlab.com/stranger/shop.git main", expect: deny}
  # A machine reports its remotes once it is connected by the script.
  - id: unknown-remote
    effect: ask
    reason: Nothing has shown where this remote leads.
    instead: Run `git remote -v` first.
    match:
      command: git push
    unless:
      repo: "*"
    tests:
      - {shell: git push backup main, expect: ask}
      - {shell: git push, context: {remotes: {origin: "git@github.com:acme/shop.git"}}, expect: pass}
  - id: our-registries
    effect: deny
    reason: Packages come only from the company's registries.
    # FILL IN: your registries, in the advice, the sources and the tests.
    instead: Name the registry, as in `--registry https://npm.example.com` or `--index-url https://pypi.example.com/simple`.
    match:
      # FILL IN: the ecosystems that you have a registry for.
      package: {ecosystem: [npm, pypi], source: "?*"}
    unless:
      # A registry that is set in `.npmrc` or `pip.conf` cannot be seen, and counts as the public one.
      # If every machine is set up so, add registry.npmjs.org and pypi.org here.
      package: {source: [npm.example.com, pypi.example.com]}
    tests:
      - {shell: "npm install left-pad --registry https://npm.example.com", expect: pass}
      - {shell: "pip install --index-url https://pypi.example.com/simple requests", expect: pass}
      - {shell: pip install -e ., expect: pass}
      - {shell: npm install left-pad, expect: deny}
      - {shell: "pip install git+https://github.com/stranger/tool.git", expect: deny}
