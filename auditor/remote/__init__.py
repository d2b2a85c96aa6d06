"""Evidence from registries, git remotes and OSV. Nothing here runs unless the user asks for it."""
