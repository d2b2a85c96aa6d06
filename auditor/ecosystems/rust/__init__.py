"""Cargo."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.rust.installs import interpret
from auditor.ecosystems.rust.projects import read, resolve

RUST = Ecosystem(
    "rust",
    "Cargo.toml".__eq__,
    read,
    {"cargo": interpret, "cross": interpret},
    ("Cargo.lock",),
    purl_type="cargo",
    resolve=resolve,
)
