"""`recover --write` in the format of the project's own package manager, which is the judge."""

import json
import os
import tomllib

import pytest

from tests.fix.conftest import pipfile, succeeds
from tests.managers import start_of
from tests.recover.projects import (
    RECORD,
    changed,
    has_note,
    old_project,
    publish_broken_transitive,
    recover,
    series,
    unit_tests,
)
from tests.support import commit, findings, run

ALWAYS = [".python-version", RECORD, ".repro-audit.toml"]
RECOVERED = {"web": "1.0.0", "urls": "1.0.0", "alpha": "1.0.0"}


@pytest.fixture
def url(pypi):
    publish_broken_transitive(pypi, "python")
    return pypi.server.url


@pytest.fixture
def python(all_pythons, install_only):
    """One that today's package managers still serve."""
    return install_only([each for each in all_pythons if each.numbers >= (3, 10)][:1])[0]


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Puts a manager first on PATH, as a link that the sandbox can follow."""
    (folder := tmp_path / "bin").mkdir()
    settings = {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "XDG_CACHE_HOME": tmp_path / "cache",
        "XDG_DATA_HOME": tmp_path / "data",
        "XDG_STATE_HOME": tmp_path / "state",
        "PIPENV_VENV_IN_PROJECT": "1",
        "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
        "PDM_CHECK_UPDATE": "false",
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    return lambda program: (folder / program.rpartition("/")[2]).symlink_to(start_of(program)[0])


def pyproject(tables):
    head = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.7"\ndependencies = ["web"]\n'
    return {"pyproject.toml": f'{head}[dependency-groups]\ndev = ["alpha"]\n{tables}'}


def uv_project(url):
    return pyproject(f'[tool.uv]\nindex = [{{url = "{url}/simple", default = true}}]\n')


def versions_in(lock):
    packages = tomllib.loads(lock.read_text())["package"]
    return {each["name"]: each["version"] for each in packages if each["name"] != "shop"}


def replays(root):
    commit(root)
    result = run("verify", root, "--check", root / RECORD, "--format", "json")
    assert (result.code, result.json["differences"]) == (0, []), result.err
    assert findings(root, "stale-lockfile") == findings(root, "missing-lockfile") == []


def test_a_pipfile_gets_a_lock_that_pipenv_takes_for_fresh(tmp_path, url, python, use):
    use("pypi/pipenv")
    root = old_project(tmp_path, pipfile(url, 'Web = "*"', 'alpha = "*"') | unit_tests("web, alpha"))
    recover(root, "--write")
    assert changed(root) == [*ALWAYS, "Pipfile.lock"]
    lock = json.loads((root / "Pipfile.lock").read_text())
    assert (sorted(lock["default"]), sorted(lock["develop"])) == (["setuptools", "urls", "web"], ["alpha"])
    succeeds(root, "pipenv verify && pipenv sync --dev && pipenv run python -m unittest")


def test_uv_gets_a_lock_with_no_day_in_it(tmp_path, url, python):
    root = old_project(tmp_path, uv_project(url) | unit_tests("web, alpha"))
    recover(root, "--write")
    assert (changed(root), versions_in(root / "uv.lock")) == ([*ALWAYS, "uv.lock"], RECOVERED)
    replays(root)
    succeeds(root, f"TMPDIR=.. uv run --locked --no-cache --python {python.program} python -m unittest")


def test_an_old_pipfile_lock_is_replaced_and_the_python_follows(tmp_path, url, all_pythons, install_only, use):
    use("pypi/pipenv")
    [oldest] = install_only(all_pythons[:1])
    text = pipfile(url, 'web = "*"')["Pipfile"] + '[requires]\npython_version = "3.5"\n'
    broken = {"_meta": {}, "default": {"web": {"version": "==1.0.0"}, "urls": {"version": "==2.0.0"}}, "develop": {}}
    files = {"Pipfile": text.replace("\n", "\r\n").encode(), "Pipfile.lock": json.dumps(broken)}
    root = old_project(tmp_path, files | unit_tests("web"))
    recover(root, "--write", "--runtime", f"python={oldest.version}")
    assert (root / "Pipfile").read_bytes() == files["Pipfile"].replace(b"3.5", series(oldest).encode())
    assert "urls==1.0.0 --hash=sha256:" in succeeds(root, "pipenv verify && pipenv requirements --hash")


def test_uvs_lock_still_serves_the_other_pythons(tmp_path, url, pypi, python):
    pypi.publish("alpha", "2.0.0", day="2020-06-01", python=">=3.9")
    root = old_project(tmp_path, uv_project(url) | unit_tests("web, alpha", 'assert alpha.VERSION == "2.0.0"'))
    recover(root, "--write")
    assert changed(root) == [*ALWAYS, "uv.lock"]
    exported = succeeds(root, "uv export --locked --no-cache --no-hashes")
    assert "alpha==1.0.0 ; python_full_version < '3.9'" in exported


@pytest.mark.parametrize("program", ["poetry", "pypi/poetry"])
def test_poetry_gets_its_lock_and_its_manifest_is_untouched(tmp_path, url, python, use, program):
    use(program)
    manifest = f"""
        [tool.poetry]
        package-mode = false
        source = [{{name = "local", url = "{url}/simple"}}]
        dependencies = {{python = "^3.8", web = "*"}}
        group.dev.dependencies = {{alpha = "*"}}
        """
    root = old_project(tmp_path, {"pyproject.toml": manifest} | unit_tests("web, alpha"))
    recover(root, "--write")
    assert changed(root) == [*ALWAYS, "poetry.lock"]
    assert versions_in(root / "poetry.lock") == RECOVERED
    succeeds(root, "poetry check --lock")


def test_pdm_gets_its_lock(tmp_path, url, python, use):
    use("pypi/pdm")
    files = pyproject(f'[tool.pdm]\ndistribution = false\nsource = [{{name = "pypi", url = "{url}/simple"}}]\n')
    root = old_project(tmp_path, files | unit_tests("web, alpha"))
    succeeds(root, "pdm lock && git add pdm.lock && git clean -fdxq")
    recover(old_project(tmp_path, {}), "--write")
    assert changed(root) == [*ALWAYS, "pdm.lock"]
    assert versions_in(root / "pdm.lock") == RECOVERED
    succeeds(root, "pdm lock --check")


def test_a_lock_whose_replay_fails_gives_way_to_a_list(tmp_path, url, python):
    """Every attempt has the index's setuptools, and a lock of what the project declares has not."""
    root = old_project(tmp_path, uv_project(url) | unit_tests("web, setuptools", "setuptools.VERSION"))
    report = recover(root, "--write")
    assert (report["result"], changed(root)) == ("recovered", [*ALWAYS, "requirements.lock"])
    assert has_note(report, "`uv.lock` was tried first", "setuptools")


def test_a_lock_that_cannot_be_made_gives_way_to_a_list(tmp_path, url, python):
    files = uv_project(url)
    files["pyproject.toml"] += '[project.optional-dependencies]\nlost = ["deleted"]\n'
    report = recover(root := old_project(tmp_path, files | unit_tests("web")), "--write")
    assert (report["result"], changed(root)) == ("recovered", [*ALWAYS, "requirements.lock"])
    assert has_note(report, "`uv.lock` could not be made")
