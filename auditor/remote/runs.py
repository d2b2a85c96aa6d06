"""The jobs of a repository's recent runs, from GitHub's API."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from typing import Any

from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.remote.lookups import in_parallel
from auditor.remote.web import RemoteError, Web, json_object

_PAGE = 100
MOST_RUNS = 1000
"""GitHub gives no more for one search."""


def recent_jobs(repository: str, days: int) -> tuple[list[Any], int]:
    """Every attempt's jobs, and the number of runs."""
    if not re.fullmatch(r"\w[\w.-]*/\.?\w[\w.-]*", repository):
        raise UsageError("`--online` needs `--repo OWNER/NAME`.")
    base = f"{os.environ.get('GITHUB_API_URL', 'https://api.github.com').rstrip('/')}/repos/{repository}/actions/runs"
    since = (datetime.now(UTC) - timedelta(days)).date()
    try:
        with closing(Web()) as web:
            runs = list(_pages(web, f"{base}?created=%3E%3D{since}", "workflow_runs"))
            tasks = [
                partial(list[Any], _pages(web, f"{base}/{int(each['id'])}/jobs?filter=all", "jobs")) for each in runs
            ]
            return [job for jobs in in_parallel(tasks, "Runs") for job in jobs], len(runs)
    except (RemoteError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"GitHub gave no runs of {code(repository)}: {code(str(error))} Is `GH_TOKEN` set?") from error


def _pages(web: Web, url: str, key: str) -> Iterator[Any]:
    token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
    for page in count(1):
        response = web.request(
            "GET", f"{url}&per_page={_PAGE}&page={page}", {"Authorization": f"Bearer {token}"} if token else {}
        )
        yield from (rows := json_object(response)[key])
        if len(rows) < _PAGE or page * _PAGE >= MOST_RUNS:
            return
