"""Takes a person, or one record's text, out of the trail and the tables beside it."""
