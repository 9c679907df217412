name: reviewed
rules:
  - id: touch-review
    effect: review
    reason: This file needs a second person.
    match:
      command: touch
