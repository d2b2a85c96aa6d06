"""Bundler and gems."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.ruby.formats import resolve
from auditor.ecosystems.ruby.installs import bundle, gem
from auditor.ecosystems.ruby.projects import is_manifest, read

RUBY = Ecosystem(
    "ruby",
    is_manifest,
    read,
    {"gem": gem, "bundle": bundle, "bundler": bundle},
    ("Gemfile.lock",),
    purl_type="gem",
    resolve=resolve,
)
