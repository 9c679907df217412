"""The rules that span a session and answer in the same call.

Each is a pure function of a `CheckRun`, and may be run again if another call changed the state.
"""
