"""Each runner's report, read from the real runner."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from auditor.verify.runners import collect, prepare
from tests.support import write

PYTHON = shlex.quote(sys.executable)
PYTEST = f"{PYTHON} -m pytest -p no:cacheprovider -p no:hypothesispytest -W error"
SAMPLE = """
    import unittest

    class Sums(unittest.TestCase):
        def test_breaks(self):
            self.assertEqual(1, 2)

        @unittest.skip("later")
        def test_later(self):
            pass

        def test_works(self):
            pass
"""


def check(root, command, files=(), **own):
    """What a check reports, and its output."""
    write(root, dict(files))
    with tempfile.TemporaryDirectory() as folder:
        variables = {"PATH": os.environ["PATH"], "HOME": str(root), "CI": "true", "NO_COLOR": "1", **own}
        variables |= prepare(Path(folder), folder, variables)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        output = subprocess.run(command, shell=True, cwd=root, env=variables, text=True, timeout=120, **streams).stdout
        return collect(Path(folder), output), output


@pytest.mark.parametrize(
    ("command", "runner", "prefix"),
    [
        (PYTEST, "pytest", "test_a.py::Sums::"),
        (f"{PYTEST} -n2", "pytest", "test_a.py::Sums::"),
        (f"{PYTHON} -W error -m unittest", "unittest", "test_a.Sums."),
        (f"{PYTHON} wrapper.py", "unittest", "test_a.Sums."),
    ],
)
def test_python_runners_report_each_test(tmp_path, command, runner, prefix):
    wrapper = "import subprocess, sys\nsubprocess.call([sys.executable, '-m', 'unittest'])"
    run, output = check(tmp_path, command, {"test_a.py": SAMPLE, "wrapper.py": wrapper})
    expected = {"test_breaks": "failed", "test_later": "skipped", "test_works": "passed"}
    assert run.results == {prefix + name: status for name, status in expected.items()}, output
    assert run.first_errors == {prefix + "test_breaks": "AssertionError: 1 != 2"}
    assert (run.runner, run.is_whole, run.count) == (runner, True, 3)


@pytest.mark.parametrize("command", [PYTEST, f"{PYTHON} -m unittest"])
@pytest.mark.parametrize("prefix", ["", "PYTHONPATH=. "])
class TestWithAndWithoutTheRecorder:
    def test_no_test_is_an_empty_run(self, tmp_path, prefix, command):
        run, _ = check(tmp_path, prefix + command)
        assert (run.results, run.is_whole) == ({}, True)

    def test_a_file_that_cannot_be_imported(self, tmp_path, prefix, command):
        run, _ = check(tmp_path, prefix + command, {"test_a.py": "import absent"})
        assert ([*run.results.values()], run.is_whole) == (["error"], False)
        assert prefix or [*run.first_errors.values()] == ["ModuleNotFoundError: No module named 'absent'"]

    def test_the_counts(self, tmp_path, prefix, command):
        run, _ = check(tmp_path, prefix + command, {"test_a.py": SAMPLE})
        assert sorted(run.results.values()) == ["failed", "passed", "skipped"]
        assert all("test_breaks" in name for name, status in run.results.items() if status == "failed")


@pytest.mark.parametrize("command", [PYTEST, f"{PYTHON} -m unittest"])
class TestRecorder:
    def test_a_run_that_stops_early_is_not_whole(self, tmp_path, command):
        run, _ = check(tmp_path, command + (" -x" if command == PYTEST else " -f"), {"test_a.py": SAMPLE})
        assert ([*run.results.values()], run.is_whole) == (["failed"], False)

    def test_a_crash_is_laid_to_its_test(self, tmp_path, command):
        source = SAMPLE + "\n        def test_z(self):\n            import os; os._exit(0)\n"
        run, _ = check(tmp_path, command, {"test_a.py": source})
        assert ([*run.results.values()], run.is_whole) == (["failed", "skipped", "passed", "error"], False)

    def test_tests_see_no_change_and_their_own_runs_are_not_counted(self, tmp_path, command):
        source = """
            import os, subprocess, sys, unittest
            from unittest import mock
            import helper, pytest

            EARLY = dict(os.environ)

            class Nested(unittest.TestCase):
                def test_surroundings(self):
                    assert os.environ["PYTHONPATH"] == "lib"
                    assert sys.modules["sitecustomize"].IS_THE_PROJECTS
                    assert [each for each in sys.path if os.path.exists(each + "/record")] == []

                def test_in_this_process(self):
                    assert pytest.main(["-q", "-p", "no:hypothesispytest", "inner.py"]) == 1
                    assert unittest.main("inner", argv=["x"], exit=False).result.failures

                def test_in_another(self):
                    for variables in (None, EARLY, {}):
                        assert subprocess.call([sys.executable, "-m", "unittest", "inner"], env=variables) == 1

                def test_with_nothing_left(self):
                    for each in (mock.patch.dict(os.environ, clear=True), mock.patch("os.open", None)):
                        self.enterContext(each)
        """
        files = {"test_a.py": source, "inner.py": SAMPLE, "lib/helper.py": ""}
        files["lib/sitecustomize.py"] = "IS_THE_PROJECTS = True"
        run, output = check(tmp_path, command, files, PYTHONPATH="lib")
        assert ([*run.results.values()], run.is_whole) == (["passed"] * 4, True), output


def test_ids_are_steady_and_distinct(tmp_path):
    source = """
        import pytest, tempfile
        @pytest.mark.parametrize("value", [object(), object(), tempfile.mktemp(dir="/tmp")], ids=str)
        def test_it(value): pass
    """
    run, _ = check(tmp_path, PYTEST, {"test_a.py": source})
    names = ["[<object object at *>]", "[<object object at *>] #2", "[/tmp/*]"]
    assert list(run.results) == [f"test_a.py::test_it{each}" for each in names]


def test_a_subtest_fails_its_test_and_a_broken_class_leaves_a_gap(tmp_path):
    source = """
        import unittest
        class A(unittest.TestCase):
            def test_it(self):
                for each in (0, 1):
                    with self.subTest(each):
                        assert each, "zero"
        class B(A):
            @classmethod
            def setUpClass(cls):
                raise OSError("no database")
    """
    run, _ = check(tmp_path, f"{PYTHON} -m unittest", {"test_a.py": source})
    assert run.results == {"test_a.A.test_it": "failed", "setUpClass (test_a.B)": "error"}
    assert ([*run.first_errors.values()], run.is_whole) == (["AssertionError: zero", "OSError: no database"], False)


def test_a_path_added_to_an_unset_variable_keeps_its_empty_entry(tmp_path):
    files = {"helper.py": "", "bin/show.py": "import helper; print('found')"}
    assert check(tmp_path, f"PYTHONPATH=$PYTHONPATH:src {PYTHON} bin/show.py", files) == (None, "found\n")


def test_python_without_a_runner_is_left_as_it_was(tmp_path):
    command = f"{PYTHON} -W error -c 'import sys; print(sys.path, sorted(sys.modules))'"
    assert check(tmp_path, command) == check(tmp_path, f"PYTHONPATH= {command}")


@pytest.mark.parametrize("kind", ["link", "pipe", "folder", "linked folder", "rubbish"])
def test_the_record_is_untrusted(tmp_path, kind):
    write(tmp_path, {"elsewhere/record": "1\tbegin\tpytest\n1\tpassed\tsecret\n"})
    folder = tmp_path / "results"
    if kind == "linked folder":
        folder.symlink_to("elsewhere")
    else:
        folder.mkdir()
        {
            "link": lambda path: path.symlink_to("../elsewhere/record"),
            "pipe": os.mkfifo,
            "folder": Path.mkdir,
            "rubbish": lambda path: path.write_bytes(b"\xff\t\n\n1\tend\n1\tpassed\tx\n1\tbegin\t\x1b[2J\n"),
        }[kind](folder / "record")
    assert collect(folder, "") is None


def test_the_recorder_is_valid_python_2(tmp_path):
    found = [shutil.which("python2.7", path="/usr/bin"), *Path.home().glob(".pyenv/versions/2.7*/bin/python")]
    if not any(found):
        pytest.skip("Python 2.7 is not installed")
    run, output = check(tmp_path, f"{next(filter(None, found))} -m unittest discover", {"test_a.py": SAMPLE})
    assert [name.rpartition(".")[2] for name in run.results] == ["test_breaks", "test_later", "test_works"], output
