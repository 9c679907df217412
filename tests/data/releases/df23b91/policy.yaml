name: house
description: "Naïve rules, with \"quotes\", a \\ and 🔒"
rules:
  - {id: deploys, effect: review, reason: A second person looks., match: {command: deploy}}
  - id: banned
    effect: deny
    reason: Nobody wipes.
    match: {command: wipe}
