"""What `action.yml` runs. It takes its inputs from the environment, and writes the job summary."""

import argparse
import os
from pathlib import Path

from auditor import pipeline
from auditor.cli.output import FAILED, PASSED, deliver, tell
from auditor.model.errors import UsageError
from auditor.model.findings import Tier
from auditor.model.prose import code
from auditor.reports import markdown, text, verdict

# GitHub drops a summary of more than 1 MiB.
_SUMMARY_BYTES = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(options: argparse.Namespace) -> int:
    fail_on = _input("FAIL_ON", "critical").lower()
    if fail_on not in (*Tier, "never"):
        raise UsageError(f"The input `fail-on` is {code(fail_on)}. It must be critical, high, medium or never.")
    report = pipeline.audit(
        Path(_input("PATH", ".")), fail_on=None if fail_on == "never" else Tier(fail_on), with_history=True
    )
    deliver(text.render(report), None)
    _append("GITHUB_STEP_SUMMARY", markdown.shortened(markdown.render(report), _SUMMARY_BYTES))
    tell(verdict.closing_line(report))
    return FAILED if report.blocking else PASSED


def _input(name: str, default: str) -> str:
    return os.environ.get("INPUT_" + name, "").strip() or default


def _append(variable: str, content: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8", newline="\n") as file:
            file.write(content)
