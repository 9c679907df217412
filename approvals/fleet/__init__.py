"""The machines that agents run on: signing them in, rolling hooks out, and seeing who obeys."""
