"""Signing in, and what a sign-in reaches."""
