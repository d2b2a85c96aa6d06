"""Holds a lock that was made as of a day against the index. A tool may take today's releases and say nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING

from msgspec import Struct

from auditor import gate
from auditor.model.edits import CannotFixError
from auditor.model.fixes import LockTarget
from auditor.model.packages import Manifest
from auditor.model.prose import code, count, listing

if TYPE_CHECKING:
    from auditor.remote.indexes.lock_dates import DatedPin


class AsOf(Struct, frozen=True):
    day: date
    runtime_of: Callable[[LockTarget], str]
    """The version that the project selects, or nothing."""


def confirm_days(
    audit: gate.Audit, lock: str, kept: Collection[tuple[str, str]], day: date, apart: Mapping[str, date]
) -> list[str]:
    """Sentences on what could not be confirmed. `kept` was locked before, and `apart` has days of its own."""
    from auditor.remote.indexes.lock_dates import dated, locked_pins

    pins = locked_pins(audit.repository, audit.inventory, lock)
    answers = dated(audit.repository.root, [each for each in pins if (each.name, each.version) not in kept])
    if problem := _no_upload_times(answers):
        raise CannotFixError(problem)
    if late := [each for each in answers if each.day and each.day > apart.get(each.pin.name, day)]:
        names = listing((f"{code(f'{each.pin.name} {each.pin.version}')} of {each.day}" for each in late), 3)
        raise CannotFixError(
            f"The package manager took {names}, after {day}, so its lock was not kept. "
            "Remove the installed packages, which it may have reused, or upgrade it."
        )
    if unknown := [each for each in answers if not each.host]:
        return [f"No index confirmed the day of {count(len(unknown), 'package')} in {code(lock)}."]
    return []


def why_undated(audit: gate.Audit, manifests: Iterable[Manifest]) -> str:
    """For a tool that failed. It passes over each file with no upload time, and then says that there are none."""
    from auditor.remote.indexes.lock_dates import dated, requested_pins

    return _no_upload_times(dated(audit.repository.root, requested_pins(audit.repository, manifests)))


def _no_upload_times(answers: Iterable["DatedPin"]) -> str:
    undated = next((each for each in answers if each.host and not each.day), None)
    if undated is None:
        return ""
    return (
        f"The index at {code(undated.host)} gives no upload time for {code(undated.pin.name)}, "
        "so it cannot be locked as of a day. Use an index that does."
    )
