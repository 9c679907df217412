"""Tells people, on the channels that they chose, what needs their attention."""
