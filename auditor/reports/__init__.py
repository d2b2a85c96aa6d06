"""The report in each format. Renderers are pure: the same report gives the same text."""
