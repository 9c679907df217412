"""What people and scripts use: the pages and the REST API."""
