"""The processes of `serve`: starting, watching and stopping them."""
