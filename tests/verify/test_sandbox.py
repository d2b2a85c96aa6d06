"""One command in the sandbox: its caches, its time and its output."""

import pytest

from auditor.model.errors import UsageError
from auditor.verify.output import KEPT_BYTES
from auditor.verify.sandbox import Sandbox
from auditor.verify.toolchain import OWN_PYTHON, Toolchain

pytestmark = pytest.mark.usefixtures("scratch")
both_ways = pytest.mark.parametrize("is_confined", [True, False])


def sandbox_in(folder, is_confined=True, **others):
    (folder / "run/src").mkdir(parents=True)
    tools = Toolchain()
    tools.show_prefix(OWN_PYTHON)
    return Sandbox(folder / "run", tools, is_confined, 60, **others)


def run(sandbox, command, **options):
    return sandbox.run(command, {"PATH": "/usr/bin:/bin"}, "checks", (), **options)


@both_ways
def test_sandboxes_share_a_cache(tmp_path, is_confined):
    caches = {"/cache/wheels": tmp_path / "new/wheels"}
    first, second = (sandbox_in(tmp_path / name, is_confined, caches=caches) for name in "ab")
    assert run(first, f"echo kept > {first.cache('/cache/wheels')}/file").status == 0
    assert run(second, f"cat {second.cache('/cache/wheels')}/file").output == "kept\n"


def test_a_cache_is_not_mounted_where_commands_can_leave_links(tmp_path):
    with pytest.raises(ValueError, match="outside /replay"):
        run(sandbox_in(tmp_path, caches={"/replay/home/.cache": tmp_path / "cache"}), "true")


@both_ways
def test_a_call_has_its_own_time_limit_and_keeps_what_was_printed(tmp_path, is_confined):
    outcome = run(sandbox_in(tmp_path, is_confined), "echo begun; sleep 600", timeout=1, keep=tmp_path / "logs/a.log")
    assert (outcome.status, outcome.output) == (None, "begun\n")
    assert outcome.seconds >= 1
    assert (tmp_path / "logs/a.log").read_text() == "begun\n"


def test_the_log_is_whole_where_the_outcome_has_only_the_end(tmp_path):
    outcome = run(sandbox_in(tmp_path), f"echo a; head -c {3 * KEPT_BYTES} /dev/zero; echo z", keep=tmp_path / "log")
    assert (len(outcome.output), outcome.output[-2:]) == (KEPT_BYTES, "z\n")
    assert (tmp_path / "log").read_bytes() == b"a\n" + bytes(3 * KEPT_BYTES) + b"z\n"


@both_ways
def test_output_survives_a_write_to_its_device_and_a_background_process(tmp_path, is_confined):
    outcome = run(sandbox_in(tmp_path, is_confined), "echo one; echo two > /dev/stderr; sleep 600 &")
    assert (outcome.status, outcome.output) == (0, "one\ntwo\n")


def test_a_log_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(UsageError, match="cannot be written: Is a directory"):
        run(sandbox_in(tmp_path), "true", keep=tmp_path)
