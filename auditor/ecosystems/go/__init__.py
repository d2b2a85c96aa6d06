"""Go modules."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.go.projects import read

GO = Ecosystem("go.mod".__eq__, read)
