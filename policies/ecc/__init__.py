"""Moves a team from ECC's local hooks to the rules that stand for them."""
