"""The ASGI app for pages and the API, and its limits."""
