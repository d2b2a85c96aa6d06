"""Turns observations into findings: tier, scope and identity."""
