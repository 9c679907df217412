"""Backups: the zip file, and the ways a database gets into it and out again."""
