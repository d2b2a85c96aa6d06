"""The identity of a starting state, and its replay in a sandbox."""
