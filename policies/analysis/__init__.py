"""Slow analysis of stored, redacted records. It runs in Celery and raises findings."""
