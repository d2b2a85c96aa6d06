"""Audits many repositories, and rolls the results up."""
