"""Go modules."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.go.installs import interpret
from auditor.ecosystems.go.projects import read

GO = Ecosystem("go", "go.mod".__eq__, read, {"go": interpret}, ("go.sum",), purl_type="golang", lock_selects=False)
