"""Joins the facts of single files: who runs what, which images are built here, and each file's final scope."""
