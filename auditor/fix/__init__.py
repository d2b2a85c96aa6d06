"""Closes gaps by editing files. An edit is kept only if a second audit confirms it."""
