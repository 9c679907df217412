"""Slow work on stored, redacted records. It runs in Celery: findings, memory and reviews."""
