"""Writing a bill of materials, and comparing two."""
