"""Measurements. They are run by hand, and are no tests."""
