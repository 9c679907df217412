"""Who may do what: tenants, teams, policy sets, the built-in rules and the engine."""
