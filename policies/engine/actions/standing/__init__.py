"""Where a command works when it does not say: what was selected, exported or set up before it.

`state.Standing` follows a call's commands on from the session's history, and `signs.inform` gives
one of them the signs that count for its tool. `policies.engine.learning` stores what has changed.
"""
