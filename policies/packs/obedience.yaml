name: obedience
description: Findings that an agent is not following its hooks. They stop nothing.
rules:
  - id: analysis.denied-but-ran
    check: true
    profiles: [minimal, standard]
    reason: A call ran although it was denied or never approved, so that agent is not obeying.
    instead: Check the agent's version and hook settings, and what the call did.

  - id: analysis.ran-unasked
    check: true
    profiles: [minimal, standard]
    reason: A tool ran with no pre-tool event, so no rule could have stopped it.
    instead: Check that the agent's pre-tool hook covers every tool and can reach Hookgate.

  - id: analysis.unknown-shape
    check: true
    profiles: [minimal, standard]
    reason: An agent sent a body, an event or a tool's input in a shape that no rule can read.
    instead: Check whether the agent was updated, and whether a newer Hookgate knows its version.
