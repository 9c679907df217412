"""Finds secrets, and keeps them out of records and logs."""
