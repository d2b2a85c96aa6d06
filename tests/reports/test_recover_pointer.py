"""Where the report points to `recover`, and where it does not."""

import pytest

from auditor import gate
from auditor.ecosystems.contract import ecosystems
from auditor.reports.terminal import summary
from tests.support import findings, run, workflow, write

POINTER = "`repro-audit recover` finds the runtime and versions that work."
OLD_DJANGO = {"requirements.txt": "Django==1.10.5\n"}
UNLOCKED = {"requirements.txt": "six\n"}
SETUP = "uses: actions/setup-python@v5\n        with: {python-version: '%s'}"

AGED = {
    "a pin that no supported Python runs": OLD_DJANGO,
    "lists in a folder of their own": {"requirements/base.txt": OLD_DJANGO["requirements.txt"]},
    "a pin that a newer package breaks": {"requirements.txt": "Flask==2.0.1\n", "app.py": "import flask\n"},
    "a module that is gone": UNLOCKED | {"app.py": "import imp\n", ".python-version": "3.13\n"},
    "an old Node package": {"package.json": '{"dependencies": {"node-sass": "4.9.0"}}', ".nvmrc": "22\n"},
    "no lock on an old Python": UNLOCKED | {".python-version": "3.6\n"},
    "no lock on an old Node": {"package.json": '{"dependencies": {"a": "^1"}}', ".nvmrc": "10\n"},
}
OTHERS = {
    "no lock on a supported Python": UNLOCKED | {".python-version": "3.13\n"},
    "no lock and no runtime": UNLOCKED,
    "a low floor": {"pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.6"\ndependencies = ["six"]\n'},
    "an old leg beside a new one": UNLOCKED | {".github/workflows/a.yml": workflow(SETUP % "3.6", SETUP % "3.13")},
    "a list that contradicts itself": {"requirements.txt": "alpha==1.0\nalpha==2.0\n"},
    "a retired runner": UNLOCKED | {".github/workflows/a.yml": workflow("run: make").replace("24.04", "18.04")},
    "old Ruby": {"Gemfile": 'source "https://example.com"\ngem "rails", "4.2.0"\n', ".ruby-version": "2.3.1\n"},
    "old Go": {"go.mod": "module a\ngo 1.12\nrequire example.com/b v1.0.0\n", ".go-version": "1.12\n"},
    "an old example": UNLOCKED | {"examples/old/requirements.txt": OLD_DJANGO["requirements.txt"]},
}


def next_step(root):
    return next((line for line in run(root).out.splitlines() if line.startswith("**Next.**")), "")


@pytest.mark.parametrize("name", AGED)
def test_an_aged_project_is_sent_to_recover_and_not_to_a_lock_of_today(tmp_path, name):
    step = next_step(write(tmp_path, AGED[name]))
    assert step.startswith(f"**Next.** {POINTER}")
    assert "--lock" not in step


@pytest.mark.parametrize("name", OTHERS)
def test_no_other_is(tmp_path, name):
    assert "recover" not in next_step(write(tmp_path, OTHERS[name]))


def test_each_format_for_people_has_it(tmp_path):
    write(tmp_path, OLD_DJANGO)
    assert f"Next: {POINTER}" in run(tmp_path, "--format", "text").out
    assert "<code>repro-audit recover</code> finds" in run(tmp_path, "--format", "html").out


def test_the_command_names_the_projects_folder_as_one_word(tmp_path):
    write(tmp_path, {"my api/requirements.txt": OLD_DJANGO["requirements.txt"]})
    assert "`repro-audit recover 'my api'` finds" in next_step(tmp_path)
    report = gate.audit(gate.AuditRequest(tmp_path)).report
    for folder, place in ((".", "'my api'"), ("shop/", "'shop/my api'")):
        assert f"  repro-audit recover {place}" in summary(report, folder, 80, 24, coloured=False).splitlines()


def test_the_advice_on_a_missing_lock_says_why_and_the_fingerprint_stays(tmp_path):
    [young] = findings(write(tmp_path, UNLOCKED), "missing-lockfile")
    [old] = findings(write(tmp_path, {".python-version": "3.6\n"}), "missing-lockfile")
    assert "recover" not in str(young)
    assert "its newest Python is 3.6" in str(old)
    assert "`repro-audit recover`" in str(old)
    assert old["fingerprint"] == young["fingerprint"]


def test_a_runtime_is_recoverable_exactly_if_its_ecosystem_has_a_recoverer():
    for each in ecosystems().values():
        assert bool(each.runtime and each.runtime.is_recoverable) == bool(each.recoverer)
