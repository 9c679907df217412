"""The pure evaluator: a tool call and a policy in, a verdict and its trace out.

Nothing here imports Django or does I/O, so the gate, `explain` and policy tests all agree.
"""
