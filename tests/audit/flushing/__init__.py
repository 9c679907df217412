"""An app for the tests alone, which lets Django empty the guarded tables between them."""
