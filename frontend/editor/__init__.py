"""The policy editor's state and its rule form."""
