"""The trail as files, and pushed to a SIEM."""
