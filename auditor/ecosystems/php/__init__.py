"""Composer."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.php.installs import interpret
from auditor.ecosystems.php.projects import read, resolve

PHP = Ecosystem(
    "php",
    "composer.json".__eq__,
    read,
    {"composer": interpret},
    ("composer.lock",),
    purl_type="composer",
    resolve=resolve,
)
