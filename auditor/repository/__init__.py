"""The audited folder: which files it has, their text, and a first guess at what each is for."""
