"""The people and groups that an organization's directory provisions."""
