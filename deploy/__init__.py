"""How it runs: settings, the ASGI and Celery apps, and the `hookgate` command."""
