"""Large bodies are worked on in processes of their own.

A thread would not do: decoding, searching and hashing megabytes each hold the interpreter's lock
for milliseconds, and every small call would wait. An annex process only computes. The session's
state, the journal and the answer stay with the gate, so losing an annex loses nothing.
"""
