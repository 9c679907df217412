"""The hook endpoint: a small ASGI app that answers without Django or the database."""
