"""What a check is."""

from collections.abc import Callable, Iterator

from auditor.model.facts import NotChecked
from auditor.model.findings import Observation
from auditor.model.inventory import Inventory

Results = Iterator[Observation | NotChecked]
Check = Callable[[Inventory], Results]
