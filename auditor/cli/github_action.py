"""What `action.yml` runs. It takes its inputs from the environment, and writes annotations, reports and outputs."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from auditor import gate
from auditor.cli.audit import conclude
from auditor.cli.output import deliver
from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.model.tiers import GATES, Tier
from auditor.reports import markdown
from auditor.reports.formats import render
from auditor.repository.changes import commit_of
from auditor.repository.documents import read_path
from auditor.repository.git import git, git_environment

# GitHub drops a summary of more than 1 MiB.
_SUMMARY_BYTES = 1_000_000
_REPORTS = {"markdown": "report.md", "json": "report.json", "sarif": "report.sarif", "html": "report.html"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(options: argparse.Namespace) -> int:
    root, baseline = Path(_input("path") or "."), _input("baseline")
    is_new_only = _choice("new-only", ("true", "false")) == "true"
    request = gate.Request(
        root,
        fail_on=_choice("fail-on", GATES),
        baseline=Path(baseline) if baseline else None,
        since=_base_of_pull_request(root) if is_new_only else "",
        with_history=True,
    )
    report = gate.audit(request).report
    folder = Path(tempfile.mkdtemp(prefix="repro-audit-", dir=os.environ.get("RUNNER_TEMP")))
    texts = {name: render(report, name) for name in _REPORTS}
    for name, file in _REPORTS.items():
        deliver(texts[name], folder / file)
    outputs = {tier.value: str(sum(each.tier is tier for each in report.open)) for tier in Tier}
    outputs |= {"passed": str(not report.blocking).lower()} | {
        name: str(folder / file) for name, file in _REPORTS.items()
    }
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    _append("GITHUB_STEP_SUMMARY", markdown.shortened(texts["markdown"], _SUMMARY_BYTES))
    deliver(render(report, "github"), None)
    return conclude(report)


def _input(name: str) -> str:
    return os.environ.get("INPUT_" + name.upper().replace("-", "_"), "").strip()


def _choice(name: str, choices: tuple[str, ...]) -> str:
    if (value := _input(name).lower()) and value not in choices:
        raise UsageError(f"The input `{name}` is {code(value)}. It must be one of {', '.join(choices)}.")
    return value


def _base_of_pull_request(root: Path) -> str:
    """The commit to compare with, fetched if the checkout is shallow. Nothing for another kind of event."""
    path = os.environ.get("GITHUB_EVENT_PATH")
    event = json.loads(read_path(Path(path)).text) if path else {}
    request = event.get("pull_request") or {}
    base = request.get("base", {}).get("sha") or event.get("merge_group", {}).get("base_sha") or ""
    # The default checkout is a merge into the base branch as it is now, which may be later than the event says.
    parents = re.findall(
        r"^parent (\w+)", (git(root, "cat-file", "commit", "HEAD") or "").partition("\n\n")[0], re.MULTILINE
    )
    if len(parents) == 2 and parents[1] == request.get("head", {}).get("sha"):
        base = parents[0]
    if not re.fullmatch(r"[0-9a-f]{40,64}", base):
        return ""
    if not commit_of(root, base):
        command = [
            "git",
            "-C",
            str(root),
            "-c",
            f"core.hooksPath={os.devnull}",
            "fetch",
            "--quiet",
            "--no-tags",
            "--depth=1",
        ]
        subprocess.run([*command, "--no-recurse-submodules", "origin", base], env=git_environment(), check=False)
    if commit_of(root, base):
        return base
    deliver(
        "::warning::The base commit could not be fetched, so old findings count too. Check out with fetch-depth: 2.\n",
        None,
    )
    return ""


def _append(variable: str, content: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8", newline="\n") as file:
            file.write(content)
