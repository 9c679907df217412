name: production
description: Whatever changes production waits until someone else approves it. Reading is free.
environments:
  # FILL IN: production hosts, clusters, profiles and projects whose names do not say "prod".
  production: [blue-*, "*.corp.example.com"]
rules:
  - id: second-person
    effect: review
    reason: A change to production needs a second person.
    instead: Show the change with a plan, a diff or a dry run, and wait for the approval.
    # Any reviewer of the team may approve. To narrow that, add `approvers`.
    match:
      action: [change, destroy, expose, grant, weaken]
      target: production
    tests:
      - {shell: kubectl --context prod-eu apply -f app.yaml, expect: review}
      - {shell: "psql -h db.prod.example.com -c 'UPDATE plans SET price = 9 WHERE id = 1'", expect: review}
      - {shell: kubectl apply -f app.yaml, context: {kube_context: prod-eu}, expect: review}
      - {shell: kubectl apply -f app.yaml, before: [kubectl config use-context prod-eu], expect: review}
      - {shell: kubectl apply -f app.yaml, context: {kube_context: staging}, expect: pass}
      - {shell: kubectl --context prod-eu get pods, expect: pass}
      - {shell: npm test, context: {kube_context: prod-eu}, expect: pass}
