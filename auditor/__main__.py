"""`python -m auditor` is `repro-audit`."""

from auditor.cli import start

if __name__ == "__main__":
    start()
