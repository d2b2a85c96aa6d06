"""Composer."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.php.projects import read

PHP = Ecosystem("composer.json".__eq__, read)
