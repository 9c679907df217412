"""Twice is once: a POST that is sent again gets its first answer, and does nothing more."""
