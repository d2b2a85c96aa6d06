"""Real machines and real CI runs, beside what the repository declares."""
