"""Human approval: held calls, exceptions, freezes and notifications."""
