"""Reads a baseline file, and prunes it."""

from dataclasses import replace

from auditor.model.errors import UsageError
from auditor.model.facts import Unreadable
from auditor.model.findings import Report, Status
from auditor.model.spans import Source
from auditor.model.tiers import Tier
from auditor.policy import baseline
from auditor.policy.baseline import Entry
from auditor.repository.documents import parsed, read_own
from auditor.repository.files import Repository
from auditor.repository.stores import Tree
from auditor.syntax.json import parse_json
from auditor.syntax.validation import load_schema, refuse_other_version, validate


def read_baseline(source: Source) -> list[Entry]:
    root = parsed(source, parse_json)
    refuse_other_version(root["schema_version"], baseline.VERSION, "a baseline")
    validate(root, load_schema("auditor.repository", "baseline.schema.json"))
    rows = root["findings"].value
    return [
        Entry(each["path"], each["rule"], each["subject"], each["unit"], each["component"], Tier(each["tier"]))
        for each in rows
    ]


def readable_baseline(tree: Tree, path: str) -> list[Entry]:
    """A commit may be the one that repairs the file."""
    try:
        source = read_own(tree, path)
        return read_baseline(source) if source else []
    except UsageError:
        return []


def pruned(report: Report, repository: Repository, listed: list[Entry]) -> list[Entry]:
    """The entries that still stand, as they are now. One that could not be looked at is kept."""
    findings = [replace(each, status=Status.OPEN) for each in report.findings if each.status is not Status.EXCEPTED]
    marked, unmatched = baseline.mark_known(findings, listed, repository.exists)
    is_unseen = {
        *report.rules_off,
        *(path for path, each in repository.problems.items() if isinstance(each, Unreadable)),
    }
    kept = [each for each in unmatched if each.rule in is_unseen or each.path in is_unseen]
    return [*kept, *(baseline.entry_of(each) for each in marked if each.status is Status.KNOWN)]
