"""Signing in, and which organizations a sign-in gives access to."""
