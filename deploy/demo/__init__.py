"""`hookgate demo`: an organization of made-up people and sessions."""
