"""Bundler and gems."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.ruby.projects import is_manifest, read

RUBY = Ecosystem(is_manifest, read)
