"""Decides calls that no agent is waiting on: the playground, `explain` and replay."""
