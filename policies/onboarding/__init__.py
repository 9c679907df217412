"""An organization's first steps."""
