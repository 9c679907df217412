# Every route, its methods, and who may use each. See tests/support/routes.py for the audiences.
# A method takes an audience, or an audience and a body that works. $name is a thing's id.

/orgs/$org:
  "": {GET: members}
  /api-reference: {GET: members}
  /signed-in: {GET: members}
  /checklist: {POST: [org admins, {hidden: "on"}]}
  /teams: {GET: members, POST: [admins, {teams: [web], profile: strict}]}
  /new-team: {GET: org admins, POST: [org admins, {slug: data, profile: standard}]}
  /teams/web: {GET: members, POST: [admins, {profile: strict}]}
  /teams/web/rules: {GET: members, POST: [admins, {rule: banned, switch: "off"}]}
  /connect: {GET: members}
  /connect/claude: {GET: members}
  /coverage: {GET: members}
  /machines: {GET: members}
  /machines/$machine/revoke: {POST: admins and the developer}
  /trust-rules:
    GET: any admins
    POST: [admins, {name: a, team: web, issuer: $issuer, subject: "repo:acme/a:*", minutes: 5}]
  /trust-rules/$trust_rule/remove: {POST: admins}
  /approvals: {GET: members}
  /approvals/export.csv: {GET: members}
  /approvals/rules: {GET: members}
  /approvals/$approval: {GET: readers, POST: [reviewers, {action: "0"}]}
  /exceptions: {GET: members}
  /exceptions/$exception: {GET: readers, POST: [reviewers, {action: grant}]}
  /reports: {GET: members}
  /reports/$report: {GET: readers, POST: [reviewers, {action: confirm}]}
  /freezes: {GET: members, POST: [reviewers, {scope: person, target: peer@example.com, reason: Why.}]}
  /freezes/automatic: {POST: [org admins, {switch: "on"}]}
  /freezes/$freeze/lift: {POST: reviewers}
  /channels:
    GET: any admins
    POST: [admins, {kind: slack, target: "https://chat.example.com/a", team: web}]
  /channels/$channel: {POST: [admins, {action: remove}]}
  /channels/$channel/topics: {GET: admins, POST: [admins, {finding: "on"}]}
  /slack: {GET: members, POST: [owners, {signing_secret: abcdefabcdefabcdefabcdefabcdefab}]}
  /slack/disconnect: {POST: owners}
  /slack/link: {POST: members}
  /people: {GET: members}
  /people/export.csv: {GET: members}
  /people/$person:
    GET: any admins and the developer
    POST: [any admins, {team: web, role: developer, role-web: reviewer, role-ops: reviewer}]
  /people/former: {GET: owners}
  /people/erasures: {GET: owners}
  /people/$person/erase: {GET: owners, POST: owners}
  /decisions/$decision/erase: {GET: owners, POST: owners}
  /changes/$change/erase: {GET: owners, POST: owners}
  /people/$person/remove: {GET: admins and the developer, POST: admins and the developer}
  /people/invitations:
    GET: any admins
    POST: [admins, {email: next@example.com, team: web, role: developer}]
  /people/invitations/$invitation/withdraw: {POST: admins}
  /people/directory: {GET: owners, POST: [owners, {form-TOTAL_FORMS: 1, form-INITIAL_FORMS: 0, form-0-group: leads, form-0-team: web, form-0-role: admin}]}
  /sign-in-settings:
    GET: owners
    POST:
      - owners
      - {issuer: $issuer, client_id: a, groups_claim: g, form-TOTAL_FORMS: 0, form-INITIAL_FORMS: 0}
  /sign-in-settings/remove: {POST: owners}
  /policies: {GET: members, POST: [any admins, {name: second}]}
  /policies/$set:
    GET: members
    POST: [admins, {do: save, source: "name: house", revision: $revision, place: 0}]
  /policies/$set/try:
    GET: admins
    POST: [admins, {text: wipe, team: web, shell: bash, client: claude}]
  /policies/$set/replays: {GET: any admins, POST: [admins, {days: 1, teams: [web]}]}
  /policies/$set/publish: {GET: admins, POST: [admins, {revision: $revision}]}
  /policies/$set/discard: {POST: [admins, {revision: $revision}]}
  /policies/$set/versions: {GET: members}
  /policies/$set/versions/1: {GET: members, POST: [admins, {revision: $revision}]}
  /policies/$set/teams: {GET: members, POST: [admins, {team: web, dry_run: "on"}]}
  /policies/$set/teams/web/remove: {POST: admins}
  /policies/$set/baseline: {POST: [org admins, {baseline: "on"}]}
  /replays/$replay: {GET: admins}
  /replays/$replay/cancel: {POST: admins}
  /new-rules: {GET: org admins, POST: [org admins, {version: 2}]}
  /tools: {GET: any admins}
  /tools/classify: {GET: any admins, POST: [admins, {name: wipe, kind: destroy, set_name: house}]}
  /playground: {GET: members, POST: [members, {text: wipe, team: web, shell: bash, client: claude}]}
  /findings: {GET: members}
  /findings/export.csv: {GET: members}
  /findings/$finding: {GET: readers, POST: [reviewers, {state: dismissed}]}
  /mcp-servers: {GET: members, POST: [org admins, {name: b, url: "https://mcp.example.com"}]}
  /mcp-servers/$server: {GET: members, POST: [org admins, {url: "https://mcp.example.com"}]}
  /mcp-servers/$server/reconnect: {POST: org admins}
  /mcp-servers/$server/remove: {POST: org admins}
  /reviews: {GET: members}
  /secrets/lookup: {GET: any readers of a team, POST: [any readers of a team, {secret: made-up-9}]}
  /search: {POST: [members, {q: pytest}]}
  /decisions: {GET: members}
  /decisions/volume: {GET: members}
  /decisions/export.csv: {GET: members}
  /decisions/$decision: {GET: readers}
  /decisions/$decision/exception: {GET: readers, POST: [the developer, {reason: Why., hours: 1}]}
  /decisions/$decision/report: {POST: reviewers and the developer}
  /decisions/$decision/rule:
    GET: admins
    POST: [admins, {match: "command:wipe", effect: warn, set_name: second}]
  /timeline?session=$session: {GET: readers}
  /changes: {GET: members}
  /changes/$change: {GET: readers}
  /changes/export.jsonl: {GET: members}
  /trail: {GET: org readers, POST: [owners, {save: retention, legal_hold: "on"}]}
  /trail/verification: {GET: org readers, POST: org readers}
  /trail/export.jsonl: {GET: org readers}
  /trail/destinations/$destination: {POST: [org admins, {do: remove}]}
  /tokens: {GET: members, POST: [members, {name: a, kind: hook}]}
  /tokens/$token/revoke: {POST: admins and the developer}
  /tokens/$token/rotate: {GET: the developer, POST: [the developer, {overlap_hours: 1}]}
  /tokens/$service_token/convert: {GET: admins, POST: [admins, {name: b}]}
  /service-accounts: {GET: any admins, POST: [admins, {name: a, team: web, scopes: [hooks]}]}
  /service-accounts/$account/rotate: {GET: admins, POST: [admins, {overlap_hours: 1}]}
  /service-accounts/$account/remove: {POST: admins}

/api/v1/orgs/$org:
  /overview: {GET: members}
  /checklist: {GET: org admins, PUT: [org admins, {hidden: true}]}
  /teams: {GET: members, POST: [org admins, {slug: data}]}
  /team-changes: {POST: [admins, {teams: [web], profile: strict}]}
  /teams/web: {GET: members, PATCH: [admins, {dry_run: true}]}
  /teams/web/rules: {GET: members}
  /teams/web/rules/banned: {PUT: [admins, {switch: "off"}]}
  /decisions: {GET: members}
  /decisions/export.ocsf: {GET: members}
  /decisions/$decision: {GET: readers}
  /decisions/$decision/rule:
    GET: admins
    POST: [admins, {key: command, pattern: wipe, effect: warn, set_name: second}]
  /findings: {GET: members}
  /findings/export.csv: {GET: members}
  /findings/$finding: {GET: readers, PATCH: [reviewers, {state: dismissed}]}
  /connect: {GET: members}
  /coverage: {GET: members}
  /approvals: {GET: members}
  /approvals/export.csv: {GET: members}
  /approvals/$approval: {GET: readers}
  /approvals/$approval/approve: {POST: reviewers}
  /approvals/$approval/allow-session: {POST: reviewers}
  /approvals/$approval/reject: {POST: reviewers and the developer}
  /approvals/$approved/withdraw: {POST: reviewers and the developer}
  /approval-figures: {GET: members}
  /exceptions: {GET: members, POST: [the developer, {rule: banned, reason: Why., decision: $decision}]}
  /exceptions/$exception: {GET: readers}
  /exceptions/$exception/approve: {POST: reviewers}
  /exceptions/$exception/reject: {POST: reviewers}
  /exceptions/$exception/revoke: {POST: reviewers and the developer}
  /reports: {GET: members, POST: [reviewers and the developer, {decision: $decision}]}
  /reports/$report: {GET: readers}
  /reports/$report/confirm: {POST: reviewers}
  /reports/$report/dismiss: {POST: reviewers}
  /reports/$confirmed/save-as-test: {POST: admins}
  /freezes: {GET: members, POST: [reviewers, {scope: person, target: peer@example.com, reason: Why.}]}
  /freezes/$freeze: {GET: readers, DELETE: reviewers}
  /channels:
    GET: members
    POST: [admins, {kind: slack, target: "https://chat.example.com/a", team: web}]
  /channels/$channel: {GET: admins, PATCH: [admins, {name: alerts}], DELETE: admins}
  /channels/$channel/test: {POST: admins}
  /me: {GET: members}
  /people: {GET: members}
  /people/export.csv: {GET: members}
  /people/$person:
    GET: any admins and the developer
    PATCH: [admins, {team_roles: {web: reviewer}}]
    DELETE: admins and the developer
  /people/former: {GET: owners}
  /people/$person/erase: {POST: owners}
  /decisions/$decision/erase: {POST: owners}
  /changes/$change/erase: {POST: owners}
  /erasures: {GET: owners}
  /erasures/$erasure: {GET: owners}
  /invitations: {GET: members, POST: [admins, {email: next@example.com, team: web}]}
  /invitations/$invitation: {DELETE: admins}
  /directory: {GET: owners, PUT: [owners, {mappings: [{group: leads, team: web, role: admin}]}]}
  /sign-in-settings: {GET: owners, PUT: [owners, {issuer: $issuer, client_id: a}], DELETE: owners}
  /policy-sets: {GET: members, POST: [any admins, {source: "name: second"}]}
  /policy-sets/apply: {POST: [any admins, {source: "name: second"}]}
  /policy-sets/plan: {POST: [admins, {source: "name: second", teams: [web]}]}
  /plan-replays/$plan: {GET: admins}
  /policy-sets/check: {POST: [any admins, {source: "name: second"}]}
  /policy-sets/$set: {GET: members}
  /policy-sets/$set/draft: {GET: any admins, PUT: [admins, {source: "name: house", revision: $revision}]}
  /policy-sets/$set/draft/rules/banned: {PUT: [admins, {rule: null, revision: $revision}]}
  /policy-sets/$set/draft/discard: {POST: [admins, {revision: $revision}]}
  /policy-sets/$set/diff: {GET: any admins}
  /policy-sets/$set/versions: {GET: members, POST: [admins, {revision: $revision}]}
  /policy-sets/$set/versions/1: {GET: members}
  /policy-sets/$set/versions/1/roll-back: {POST: [admins, {revision: $revision}]}
  /policy-sets/$set/teams/web: {PUT: [admins, {dry_run: true}], DELETE: admins}
  /policy-sets/$set/baseline: {PUT: [org admins, {baseline: true}]}
  /policy-sets/$set/replays: {GET: any admins, POST: [admins, {teams: [web]}]}
  /replays/$replay: {GET: admins}
  /replays/$replay/report: {GET: admins}
  /replays/$replay/results: {GET: admins}
  /replays/$replay/cancel: {POST: admins}
  /playground: {POST: [members, {text: wipe}]}
  /new-rules: {GET: org admins, POST: [org admins, {version: 2}]}
  /tools/unlisted: {GET: any admins}
  /tools/classify: {POST: [any admins, {name: wipe, kind: destroy, set_name: second}]}
  /mcp-servers: {GET: members, POST: [org admins, {name: b, url: "https://mcp.example.com"}]}
  /mcp-servers/$server:
    GET: members
    PATCH: [org admins, {url: "https://mcp.example.com"}]
    DELETE: org admins
  /mcp-servers/$server/reconnect: {POST: org admins}
  /reviews: {GET: members}
  /secrets/lookup: {POST: [any readers of a team, {secret: made-up-9}]}
  /changes: {GET: members}
  /changes/$change: {GET: readers}
  /changes/export.csv: {GET: members}
  /trail: {GET: org readers}
  /trail/settings: {GET: org admins, PATCH: [owners, {legal_hold: true}]}
  /trail/verification: {GET: org readers, POST: org readers}
  /trail/feed: {GET: org readers}
  /trail/export.jsonl: {GET: org readers}
  /trail/destinations:
    GET: org admins
    POST: [org admins, {kind: webhook, url: "https://siem.example.com/b"}]
  /trail/destinations/$destination: {GET: org admins, DELETE: org admins}
  /tokens: {GET: members, POST: [members, {name: a, kind: hook}]}
  /machines: {GET: members}
  /machines/$machine: {DELETE: admins and the developer}
  /trust-rules:
    GET: members
    POST: [admins, {name: a, team: web, issuer: $issuer, subject: "repo:acme/a:*"}]
  /trust-rules/$trust_rule: {GET: admins, DELETE: admins}
  /tokens/$token: {DELETE: admins and the developer}
  /tokens/$token/rotate: {POST: the developer}
  /tokens/$service_token/convert: {POST: [admins, {name: b}]}
  /service-accounts: {GET: members, POST: [admins, {name: a, team: web, scopes: [hooks]}]}
  /service-accounts/$account: {GET: admins, DELETE: admins}
  /service-accounts/$account/rotate: {POST: admins}

/api/v1:
  /connection: {GET: agents, DELETE: agents}
  /enrolments: {POST: [services, {email: peer@example.com, machine: laptop}]}
  /job-tokens: {POST: [anyone, {org: acme, id_token: $id_token}]}
  /device-codes: {POST: [anyone, {host: laptop}]}
  /device-codes/claim: {POST: [anyone, {device_code: hgd_unknown}]}
  /schema: {GET: anyone}
  /policy-schema.json: {GET: anyone}
  /reference: {GET: anyone}

"":
  /: {GET: accounts}
  /connect.py: {GET: anyone}
  /account: {GET: accounts}
  /account/zone: {POST: [accounts, {time_zone: Asia/Tokyo}]}
  /device: {GET: accounts, POST: [members, {code: $code, org: acme}]}
