name: production
description: Changes to production wait for a second person.
rules:
  - id: prod-apply
    effect: review
    reason: Production changes need a second person.
    instead: Run `terraform plan` and attach it to the pull request.
    match:
      command: terraform apply
    unless:
      command: terraform apply -refresh-only
    tests:
      - {shell: terraform apply, expect: review}
      - {shell: terraform plan, expect: pass}
