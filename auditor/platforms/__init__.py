"""Files that host commands or name images: container definitions and CI pipelines."""
