"""The databases and other servers that a project's tests are given."""
