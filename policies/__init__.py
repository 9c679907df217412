"""Who may do what: tenants, policy sets, the engine and post-tool analysis."""
