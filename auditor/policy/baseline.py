"""Which findings are already known, and the file that lists them."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from auditor.model.findings import Finding, Status
from auditor.model.prose import redact
from auditor.model.tiers import Tier

FILE_NAME = ".repro-audit-baseline.json"
VERSION = 1


class Entry(NamedTuple):
    """A finding without its line and its wording."""

    path: str
    rule: str
    subject: str
    unit: str
    component: str
    tier: Tier


def entry_of(finding: Finding) -> Entry:
    rule, owner, unit, subject = finding.identity
    return Entry(owner, rule, redact(subject), unit, redact(finding.component), finding.tier)


def entries_of(findings: Iterable[Finding]) -> list[Entry]:
    return [entry_of(each) for each in findings if each.status is not Status.EXCEPTED]


def as_text(entries: Iterable[Entry]) -> str:
    """One line for each entry, so that a change reads well and merges well."""
    lines = ",\n".join("    " + json.dumps(entry._asdict()) for entry in sorted(entries))
    return f'{{\n  "schema_version": {VERSION},\n  "findings": [\n{lines}\n  ]\n}}\n'.replace("[\n\n  ]", "[]")


def pair_up(present: Sequence[Entry], known: Sequence[Entry], exists: Callable[[str], bool]) -> dict[int, int]:
    """For each present entry that is not new, the known one that it is. Each known entry serves once."""
    pairs: dict[int, int] = {}
    left = set(range(len(known)))
    # From the surest likeness to the loosest: the same, another version, another job, and a file that has moved.
    keys: tuple[Callable[[Entry], tuple[str, ...]], ...] = (
        lambda each: (each.rule, each.path, each.unit, each.component, each.tier),
        lambda each: (each.rule, each.path, each.unit),
        lambda each: (each.rule, each.path),
        lambda each: (each.rule, each.unit),
        lambda each: (each.rule,),
    )
    for step, key in enumerate(keys):
        waiting: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for at in (at for at in sorted(left) if step < 3 or not exists(known[at].path)):
            waiting[key(known[at])].append(at)
        for index, entry in enumerate(present):
            group = [] if index in pairs else waiting.get(key(entry), [])
            if (match := next((at for at in group if _covers(known[at], entry)), None)) is not None:
                pairs[index] = match
                group.remove(match)
                left.remove(match)
    return pairs


def _covers(known: Entry, present: Entry) -> bool:
    """A command that installs fewer packages than before is no new finding."""
    return known.tier.rank <= present.tier.rank and set(present.subject.split(", ")) <= set(known.subject.split(", "))


def mark_known(
    findings: Sequence[Finding], known: Sequence[Entry], exists: Callable[[str], bool]
) -> tuple[list[Finding], list[Entry]]:
    """The findings with the known ones marked, and the entries that nothing matches any more."""
    places = [index for index, each in enumerate(findings) if each.status is not Status.EXCEPTED]
    pairs = pair_up([entry_of(findings[index]) for index in places], known, exists)
    matched, used = {places[index] for index in pairs}, set(pairs.values())
    marked = [replace(each, status=Status.KNOWN) if index in matched else each for index, each in enumerate(findings)]
    return marked, [entry for index, entry in enumerate(known) if index not in used]


def added(now: Sequence[Entry], before: Sequence[Entry], exists: Callable[[str], bool]) -> list[Entry]:
    old = pair_up(now, before, exists)
    return [entry for index, entry in enumerate(now) if index not in old]


def union(groups: Iterable[Iterable[Entry]]) -> list[Entry]:
    """What any of several commits has, without counting twice what they share."""
    total: Counter[Entry] = Counter()
    for group in groups:
        total |= Counter(group)
    return list(total.elements())
