"""Running totals of the trail, so that an overview never reads its records."""
