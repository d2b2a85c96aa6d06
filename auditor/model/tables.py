"""Word lists that ship beside the code."""

from importlib.resources import files


def table_rows(package: str, name: str) -> list[list[str]]:
    """The words of each line that is not a comment."""
    lines = files(package).joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line.strip() and not line.startswith("#")]


def table_words(package: str, name: str) -> frozenset[str]:
    return frozenset(word for row in table_rows(package, name) for word in row)
