# All that a service account can do in routes.yaml, by scope. Every other call must be refused.
# An address without a leading slash is under /api/v1/orgs/$org/.

hooks:
  - GET /api/v1/connection
audit:read:
  - GET overview
  - GET coverage
  - GET machines
  - GET decisions
  - GET decisions/export.ocsf
  - GET decisions/$decision
  - GET findings
  - GET findings/export.csv
  - GET findings/$finding
  - GET reviews
  - GET approvals
  - GET approvals/export.csv
  - GET approvals/$approval
  - GET approval-figures
  - GET exceptions
  - GET exceptions/$exception
  - GET reports
  - GET reports/$report
  - GET freezes
  - GET freezes/$freeze
  - GET changes
  - GET changes/$change
  - GET changes/export.csv
  - GET trail
  - GET trail/verification
  - POST trail/verification
  - GET trail/feed
  - GET trail/export.jsonl
policy:check:
  - GET policy-sets
  - POST policy-sets/check
  - POST policy-sets/plan
  - GET plan-replays/$plan
  - POST playground
  - GET policy-sets/$set
  - GET policy-sets/$set/draft
  - GET policy-sets/$set/diff
  - GET policy-sets/$set/versions
  - GET policy-sets/$set/versions/1
# It has those of policy:check too.
policy:publish:
  - POST policy-sets
  - POST policy-sets/apply
  - PUT policy-sets/$set/draft
  - PUT policy-sets/$set/draft/rules/banned
  - POST policy-sets/$set/draft/discard
  - POST policy-sets/$set/versions
  - POST policy-sets/$set/versions/1/roll-back
  - PUT policy-sets/$set/teams/web
  - DELETE policy-sets/$set/teams/web
  - PUT policy-sets/$set/baseline
scim: []
enrol:
  - POST /api/v1/enrolments
