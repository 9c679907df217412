"""Whether the service is well: heartbeats, backlogs, and what is wrong with the database."""
