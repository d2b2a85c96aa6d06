"""Cargo."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.rust.projects import read

RUST = Ecosystem("Cargo.toml".__eq__, read)
