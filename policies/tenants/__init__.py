"""Organizations, teams, members and their tokens."""
