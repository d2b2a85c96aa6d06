"""The faked clock, in the real sandbox."""

import os
import sys
import time
from pathlib import Path

import pytest

from auditor.verify import clock
from auditor.verify.sandbox import Sandbox
from auditor.verify.toolchain import Toolchain
from tests.support import lacking, need


@pytest.fixture
def run(scratch, tmp_path):
    if not clock.clock_variables():
        lacking("libfaketime is not installed")
    programs = {"python": os.path.realpath(sys.executable), "node": os.path.realpath(need("node"))}
    for name in ("src", "bin"):
        (tmp_path / "run" / name).mkdir(parents=True)
    for name, file in programs.items():
        (tmp_path / "run/bin" / name).symlink_to(file)
    tools = Toolchain(visible={sys.base_prefix, programs["node"], *clock.clock_files()})
    sandbox, before = Sandbox(tmp_path / "run", tools, True, 20), set(Path("/dev/shm").glob("*faketime*"))

    def run(command, variables, timeout=None):
        variables = {"PATH": "/replay/bin:/usr/bin:/bin", **variables}
        return sandbox.run(clock.with_clock(command, variables), variables, "checks", (), timeout=timeout)

    yield run
    assert set(Path("/dev/shm").glob("*faketime*")) <= before


def test_the_date_moves_for_node(run):
    assert run(clock.self_test_command(["node", "npm"]), clock.clock_variables()).status == 0
    seen = int(run("node -p 'String(Date.now())'", clock.clock_variables()).output) / 1000
    assert round((seen - time.time()) / 86400) == 400


@pytest.mark.parametrize("program", ["node", "python"])
def test_the_self_test_fails_if_the_date_stays(run, program):
    assert run(clock.self_test_command([program]), {}).status == 1


def test_python_passes_only_if_it_can_sleep_and_wait(run):
    """With libfaketime 0.9.10, Python 3.11 and later cannot."""
    waits = run(
        "python -c 'import threading, time; time.sleep(0.01); threading.Event().wait(0.01)'", clock.clock_variables()
    )
    assert run(clock.self_test_command(["python"]), clock.clock_variables()).status == waits.status


def test_a_runtime_that_cannot_be_tried_fails(run):
    outcome = run(clock.self_test_command(["node", "go"]), clock.clock_variables())
    assert (outcome.status, "for go" in outcome.output) == (1, True)


def test_a_killed_command_leaves_no_shared_memory(run):
    assert run("sleep 60", clock.clock_variables(), timeout=0.5).status is None


def test_without_the_library_there_is_no_clock(monkeypatch):
    monkeypatch.setattr(clock, "_PLACES", ())
    assert (clock.clock_variables(), clock.with_clock("date", {"FAKETIME": "+1d"})) == (None, "date")
