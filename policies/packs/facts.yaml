name: facts
description: Denies a call once and asks for facts, which changes what an agent does where "are you sure?" does not. The retry passes.
rules:
  - id: facts.first-edit
    aliases: [pre:edit-write:gateguard-fact-force]
    check: true
    effect: deny
    profiles: [standard]
    reason: This is the session's first edit of this file, and a change goes better with its surroundings known.
    settings:
      full_denials: 3
      max_denials: {standard: 10, strict: 0}
      batch_seconds: 2.0
      exempt: [~/.claude/plans/**, ~/.claude/projects/*/memory/**]

  - id: facts.destructive
    aliases: [pre:bash:gateguard-fact-force]
    check: true
    effect: deny
    profiles: [standard]
    reason: This destroys something that the session did not create, and that may be hard to bring back.
    instead: List the exact targets that it removes, say how to get them back (a commit, a stash or a backup), and quote the user's words that ask for it. The same command then passes on a retry.
    settings:
      commands: [git branch -D, git branch --delete --force, git stash drop]
      exempt:
        - ./**/{node_modules,bower_components,vendor,pods,.venv,venv,.tox,.nox,.eggs,*.egg-info,.terraform}/**
        - ./**/{build,_build,.build,build-*,cmake-build-*,dist,out,target,bin,obj,_site,deriveddata,storybook-static}/**
        - ./**/.{next,nuxt,output,svelte-kit,astro,angular,docusaurus,turbo,vite,expo,gradle,dart_tool,serverless}/**
        - ./**/{cache,.*cache,__pycache__,.hypothesis,tmp,.tmp,temp,logs}/**
        - ./**/{coverage,.coverage*,htmlcov,.nyc_output,test-results,playwright-report}/**
        - "*.{pyc,pyo,o,obj,class,log,tmp,bak,orig,rej,swp,tsbuildinfo,lock}"
        - "{*~,.ds_store,package-lock.json,pnpm-lock.yaml}"
