"""Recognises what a command wrote before, in this release or an older one, so that it can be refreshed."""

import json
import re
from collections.abc import Iterable

_PAGE = r"<!doctype html>\n(?:.*\n){0,9}<title>(?:%s)</title>"
_REPORT = (
    rf"# (?:Reproducibility gap|Drift) report\n|{_PAGE % 'Reproducibility gap report'}"
    r"|(?:CRITICAL|HIGH|MEDIUM) [a-z-]+: |(?:REBUILD TODAY|EXCEPTIONS|NOT CHECKED)\n  - |[A-Z]+ exception at "
    r"|::(?:error|warning|notice)[ :]"
)
_REPORT_KEYS = ("tool_version findings", "$schema runs", "check_name fingerprint")
_RECORD_KEYS = ("runner layers plan",)

# For each command or option: how its text starts, and keys that its JSON has.
_KINDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "audit": (_REPORT, _REPORT_KEYS),
    "drift": (_REPORT, _REPORT_KEYS),
    "explain": (r"(?s:# .*\n## Tier\n\n- (?:Critical|High|Medium), because )|[a-z-]+ +critical  ", ("rules",)),
    "init": (r"(?:Created|Kept) \.", ("created kept",)),
    "fix": (r"(?:Fixed|Left) [a-z-]+ `|Ran `|--- a/", ("fixed left",)),
    "snapshot": ("", ("host installations",)),
    "flaky": (r"At least [\d.]+% \(", ("is_lower_bound",)),
    "sbom": ("", ("bomFormat", "spdxVersion")),
    "sbom diff": (r"(?:added   |removed |changed )\S+ \S", ("schema_version changes",)),
    "identity": (r"sha256:[0-9a-f]{64}\n\w+:\n", ("digest layers",)),
    "identity diff": (r"Nothing changed\.\n|\w+: .*: .* -> ", ("schema_version changes",)),
    "verify": (r"# Replay (?:plan|report)\n", _RECORD_KEYS),
    "recover": (r"# Recovery (?:plan|report)\n", ("runner ecosystem plan",)),
    "fleet": (rf"# Fleet report\n|{_PAGE % 'Fleet report'}", ("summary repositories",)),
    "save_evidence": ("", ("observed_at resolutions",)),
    "record": ("", _RECORD_KEYS),
    "attestation": ("", ("_type predicateType",)),
}
# The advice for a broken SBOM is to write it again.
_SBOM_NAME = r"(?i).+\.(?:cdx|spdx)\.json|sbom\.json"


def is_earlier_output(kind: str, name: str, text: str) -> bool:
    # Some formats are empty when there is nothing to say, and `mktemp` makes an empty file.
    if text.strip() in ("", "[]") or (kind == "sbom" and re.fullmatch(_SBOM_NAME, name)):
        return True
    start, key_lists = _KINDS.get(kind, ("", ("schema_version",)))
    # A saved report that two branches changed is settled by writing it again.
    text = re.sub(r"(?ms)^=======\n.*?^>>>>>>> .*?\n|^<<<<<<< .*?\n", "", text) if "<<<<<<< " in text else text
    if start and re.match(start, text):
        return True
    keys = _keys_of(text)
    return any(keys.issuperset(each.split()) for each in key_lists)


def _keys_of(text: str) -> set[str]:
    """Those of a JSON object, or of the first in a list."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return set()
    if isinstance(document, list) and document:
        document = document[0]
    return set(document) if isinstance(document, dict) else set()


def is_from_templates(text: str, templates: Iterable[str]) -> bool:
    """Whether a team's templates account for a text's title, or for most of its lines."""
    templates = list(templates)
    pieces = {
        piece.strip() for each in templates for piece in re.split(r"\{[{%#][^{}\n]*[}%#]\}|\n", _without_tags(each))
    }
    phrases = [each for each in pieces if re.search(r"\w{3}", each)]
    lines = [line for line in _without_tags(text).splitlines() if line.strip()][:200]
    is_known = [
        bool(re.search(r"Gate: (?:PASS|FAIL|OFF)\b", line)) or any(each in line for each in phrases) for line in lines
    ]
    return bool(templates and lines) and (is_known[0] or sum(is_known) * 2 > len(lines))


def _without_tags(text: str) -> str:
    """All HTML pages have much the same ones."""
    return re.sub(r"<[^<>\n]*>", "", text)
