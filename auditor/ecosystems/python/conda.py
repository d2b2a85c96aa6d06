"""Conda environment files."""

from auditor.ecosystems.python.declaration import Declaration, Kind
from auditor.ecosystems.python.requirement import parse_conda_spec
from auditor.ecosystems.python.requirements_file import add_lines
from auditor.model.spans import Source, Span
from auditor.syntax.yaml import parse_yaml


def parse_environment(source: Source) -> Declaration | None:
    """None for YAML of another kind."""
    root = parse_yaml(source)
    entries = root["dependencies"].each()
    if not root["dependencies"].is_list or not all(entry.text or "pip" in entry or not entry for entry in entries):
        return None
    declaration = Declaration(Kind.CONDA, Span(source.path), tool="conda")
    declaration.dependencies += filter(None, (parse_conda_spec(entry.text, entry.span) for entry in entries))
    if "channels" not in root and declaration.names.isdisjoint(("python", "pip")) and "environment" not in source.path:
        return None
    add_lines(declaration, ((line.text, line.span) for entry in entries for line in entry["pip"].each()))
    return declaration
