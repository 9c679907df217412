"""The hash chain, its signed checkpoints, and what may be removed from it."""
