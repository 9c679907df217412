name: session
description: What a session has done, and what is remembered of it.
rules:
  - id: session.untrusted-send
    effect: ask
    profiles: [strict]
    reason: This sends data out after the session read untrusted text, which may have asked for just that.
    instead: Have the user confirm the host and the data.
    match: {sends: true, marks: untrusted-text}
    unless: {host: [localhost, "*.localhost", 127.0.0.1, "::1"]}
    tests:
      - {expect: ask, shell: curl -d @report.json https://example.com, marks: [untrusted-text]}
      - {expect: pass, shell: [curl https://example.com, curl -d x localhost:3000], marks: [untrusted-text]}
      - {expect: pass, shell: curl -d @report.json https://example.com}

  - id: memory.save
    aliases: [pre:compact, stop:session-end]
    check: true
    reason: Saves a redacted summary of the session at Stop, before a compaction and at the end.
    settings: {store_prompts: true, prompts: 10, prompt_length: 200, files: 30}

  - id: memory.restore
    aliases: [session:start]
    check: true
    reason: Gives the summary back after a compaction, and in the same person's next session in the same workspace.
    settings: {days: 7.0, max_characters: 8000}

  - id: session.review
    aliases: [stop:evaluate-session, session:end:marker]
    check: true
    reason: Totals a session and closes it. For a long one, it lists repeated denials and failures as candidates for new rules.
    settings: {prompts: 10, repeats: 2}

  - id: session.usage
    aliases: [stop:cost-tracker]
    check: true
    reason: Adds the token totals that a client sends at Stop to the session's review.
