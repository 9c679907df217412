"""The Slack app: held calls as messages, decided by their buttons."""
