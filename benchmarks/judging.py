"""Draws the findings that a reader is to judge, and counts the verdicts.

`draw CHECKOUTS SHEETS` writes one sheet for each checkout. The reader fills in each `verdict` with `right` or `wrong`.
`count SHEETS` prints the figures.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path
from typing import Any

from auditor.model.groups import grouped
from benchmarks.corpus import AUDIT

_FIELDS = ("rule", "tier", "path", "line", "component", "scope", "message", "reason", "scope_reason", "action")


def draw(checkouts: Path, sheets: Path, size: int) -> None:
    distinct: dict[tuple[str, ...], dict[str, Any]] = {}
    for checkout in sorted(checkouts.iterdir()):
        report = subprocess.run([*AUDIT, checkout, "--format", "json"], capture_output=True, check=False).stdout
        for each in json.loads(report)["findings"]:
            # An action is the same gap wherever it is used. For all else the file matters.
            place = "" if each["rule"] == "unpinned-action" else each["path"]
            row = {"repository": checkout.name} | {key: each[key] for key in _FIELDS} | {"verdict": "", "why": ""}
            distinct.setdefault((checkout.name, each["rule"], each["tier"], each["component"], place), row)
    chosen = [each for each in distinct.values() if each["tier"] == "critical"]
    for rows in grouped(
        (each for each in distinct.values() if each["tier"] != "critical"), lambda each: each["rule"]
    ).values():
        chosen += random.Random(0).sample(rows, min(size, len(rows)))
    sheets.mkdir(parents=True, exist_ok=True)
    for name, rows in grouped(chosen, lambda each: each["repository"]).items():
        (sheets / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def count(sheets: Path) -> None:
    rows = [json.loads(line) for file in sorted(sheets.glob("*.jsonl")) for line in file.read_text().splitlines()]
    if unjudged := sum(row["verdict"] not in ("right", "wrong") for row in rows):
        raise SystemExit(f"{unjudged} findings have no verdict.")
    for kind, same in sorted(grouped(rows, lambda row: "Critical" if row["tier"] == "critical" else "Other").items()):
        print(f"{kind}: {sum(row['verdict'] == 'right' for row in same)} of {len(same)} right")
        for rule, own in sorted(grouped(same, lambda row: row["rule"]).items()):
            print(f"  {rule}: {sum(row['verdict'] == 'right' for row in own)} of {len(own)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["draw", "count"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=12, help="for each rule, below Critical")
    options = parser.parse_args()
    if options.step == "draw":
        draw(options.folders[0], options.folders[-1], options.sample)
    else:
        count(options.folders[0])


if __name__ == "__main__":
    main()
