"""The one shell reader: it turns a script into the commands that it runs."""
