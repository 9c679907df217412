"""What to answer a hook, and what to record. Nothing here does I/O. Start at `decide.py`."""
