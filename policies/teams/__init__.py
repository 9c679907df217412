"""Teams, and their switches."""
