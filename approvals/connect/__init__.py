"""Points coding agents' hooks at Hookgate.

This package runs on laptops, as the one file that `bundle` makes of it. So it keeps to the
standard library of Python 3.9, which comes with macOS.
"""


class ConnectError(Exception):
    """Its message is for the user, and never holds a token."""
