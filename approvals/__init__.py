"""Answering agents: the gate, what each client sends and obeys, and session state."""
