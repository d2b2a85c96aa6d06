"""Finds the runtime and the day with which a rotted project works, the release that broke it, and writes that down."""
