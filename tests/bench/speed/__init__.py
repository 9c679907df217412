"""`make bench`: the service's speed beside OPA's, on loopback. See docs/performance.md."""
