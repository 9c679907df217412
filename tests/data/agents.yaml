name: agents
rules:
  - {id: protected, effect: deny, reason: It is protected., match: {writes: "**/protected.txt"}}
  - {id: remind, effect: warn, reason: Mind the gap., match: {command: touch noted}}
  - {id: confirm, effect: ask, reason: Be sure., match: {command: touch asked}}
  - {id: second-look, effect: review, reason: Needs two., match: {command: touch held}}
  - {id: no-wiping, effect: deny, reason: Keep it., match: {mcp: my-notes/wipe-all}}
