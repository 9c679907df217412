"""The gate's side of HTTP: bodies, headers, refusals, and passing pages on."""
