"""A record's way from a gate's journal into the database."""
