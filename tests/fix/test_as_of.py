"""`fix --lock --as-of`, with the real package managers."""

import json
import os

import pytest

from tests.fix.conftest import npm_project, pipfile, reasons, succeeds
from tests.fix.test_lock_plans import requirements, uv_project
from tests.fix.test_strict_installs import pdm_project
from tests.indexes import serving
from tests.support import commit, git, run, write

DAY = "2021-06-01"


@pytest.fixture(autouse=True)
def _releases(index, monkeypatch):
    monkeypatch.setenv("REPRO_AUDIT_INDEX_HOSTS", index.url.removeprefix("http://"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.url}/simple")
    index.speaks_json = True
    index.publish("beta", "1.1.7", day=DAY).publish("beta", "1.2.7", day="2021-06-02")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "repo"


def fix(root, day=DAY, *more):
    return run("fix", root, "--lock", "--as-of", day, "--format", "json", *more)


def plain_list(wanted, url):
    return {"requirements.txt": requirements(wanted, url)["requirements.in"]}


@pytest.mark.parametrize(
    ("project", "program", "lock", "check"),
    [
        (plain_list, "uv", "requirements.txt", "true"),
        (uv_project, "uv", "uv.lock", "uv lock --check"),
        (npm_project, "npm", "package-lock.json", "npm ci"),
        (pdm_project, "pypi/pdm", "pdm.lock", "pdm lock --check"),
    ],
)
def test_the_lock_has_the_days_release_and_its_tool_accepts_it(root, index, use, project, program, lock, check):
    use(program)
    commit(root, project({"beta": ">=1"}, index.url))
    result = fix(root)
    assert "missing-lockfile" in [each["rule"] for each in result.json["fixed"]], result.json
    text = (root / lock).read_text()
    assert ("1.1.7" in text, "1.2.7" in text) == (True, False)
    assert "No index confirmed" not in " ".join(result.json["notes"])
    succeeds(root, check)


def test_a_ref_stands_for_the_day_of_its_commit(root, index, use, monkeypatch):
    use("npm")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-06-02T01:00:00+05:00")
    commit(root, npm_project({"beta": ">=1"}, index.url))
    git(root, "tag", "v1")
    assert f"--before={DAY}T23:59:59Z" in fix(root, "v1").json["commands"][0]
    assert "1.1.7" in (root / "package-lock.json").read_text()


def test_a_list_is_locked_for_the_python_that_the_project_selects(root, index, use):
    use("uv")
    index.publish("beta", "1.1.8", day=DAY, python=">=3.10")
    result = fix(write(root, requirements(["beta"], index.url) | {".python-version": "3.8\n"}))
    assert "beta==1.1.7 ; python_full_version < '3.10'" in (root / "requirements.txt").read_text()
    assert result.json["notes"] == []


def test_a_project_with_no_runtime_is_told_so(root, index, use):
    use("uv")
    assert "Nothing selects a runtime" in fix(write(root, requirements(["beta"], index.url))).json["notes"][0]


def test_build_tools_get_their_own_day_and_the_header_can_be_run_again(root, index, use):
    use("uv")
    index.publish("old", "1.0.0", ["setuptools"], day="2016-01-01").publish("setuptools", "40.8.0", day="2019-02-05")
    index.publish("other", "1.0.0", day="2016-01-01").publish("other", "2.0.0", day="2018-01-01")
    fix(write(root, requirements(["old"], index.url)), "2017-01-01")
    assert "setuptools==40.8.0" in (root / "requirements.txt").read_text()
    run("fix", write(root, requirements(["old", "other"], index.url)), "--lock")
    assert "other==1.0.0" in (root / "requirements.txt").read_text()
    fix(write(root, requirements(["old", "other", "beta"], index.url)))
    text = (root / "requirements.txt").read_text()
    assert ("beta==1.1.7" in text, "2017-01-01" in text, "2019-03-01" in text) == (True, False, False)


@pytest.mark.parametrize("more", [(), ("--diff",)])
def test_a_tool_with_no_date_is_not_run(root, index, use, more):
    use("pypi/pipenv")
    result = fix(write(root, pipfile(index.url, 'beta = "*"')), DAY, *more)
    assert f"`pipenv` has no option to lock as of {DAY}" in reasons(result, "missing-lockfile")
    assert [each.name for each in root.iterdir()] == ["Pipfile"]


def test_the_diff_shows_the_dated_command(root, index):
    result = fix(write(root, npm_project({"beta": "*"}, index.url)), DAY, "--diff")
    assert f"--before={DAY}T23:59:59Z" in reasons(result, "missing-lockfile")


@pytest.mark.parametrize(("project", "program"), [(plain_list, "uv"), (uv_project, "uv"), (npm_project, "npm")])
def test_an_index_with_no_upload_times_is_named_and_nothing_is_kept(root, index, use, monkeypatch, project, program):
    def undated(request):
        status, headers, body = index.answer(request)
        if headers.get("Content-Type") == "application/json":
            body = json.dumps({key: value for key, value in json.loads(body).items() if key != "time"}).encode()
        return status, headers, body

    use(program)
    index.speaks_json = False
    with serving(undated) as server:
        monkeypatch.setenv("REPRO_AUDIT_INDEX_HOSTS", server.address)
        commit(root, project({"beta": ">=1"}, server.url))
        result = fix(root)
    assert f"`{server.address}` gives no upload time for `beta`" in reasons(result, "missing-lockfile")
    assert not git(root, "status", "--porcelain")


def test_a_lock_that_npm_took_from_todays_install_is_not_kept(root, index, use):
    use("npm")
    succeeds(write(root, npm_project({"beta": ">=1"}, index.url)), "npm install --no-package-lock")
    assert "`beta 1.2.7` of 2021-06-02" in reasons(fix(root), "missing-lockfile")
    assert not (root / "package-lock.json").exists()


def test_a_stale_lock_keeps_what_it_had(root, index, use):
    use("npm")
    index.publish("delta", "1.5.0", day="2023-01-01")
    succeeds(write(root, npm_project({"delta": ">=1"}, index.url)), "npm install --package-lock-only")
    fix(write(root, npm_project({"delta": ">=1", "beta": ">=1"}, index.url)))
    packages = json.loads((root / "package-lock.json").read_text())["packages"]
    assert [packages[f"node_modules/{name}"]["version"] for name in ("beta", "delta")] == ["1.1.7", "1.5.0"]
    assert "changes nothing" in fix(root).json["notes"][0]


def test_an_index_that_may_not_be_asked_leaves_a_note(root, index, use, monkeypatch):
    use("npm")
    monkeypatch.setenv("REPRO_AUDIT_INDEX_HOSTS", "")
    result = fix(write(root, npm_project({"beta": ">=1"}, index.url)))
    assert "No index confirmed the day of 1 package" in result.json["notes"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--as-of", DAY], "Pass both"),
        (["--lock", "--as-of", "2021-13-01"], "neither"),
        (["--lock", "--as-of="], "neither"),
    ],
)
def test_bad_options_write_nothing(root, index, words, message):
    commit(root, plain_list(["beta"], index.url))
    result = run("fix", root, *words)
    assert (result.code, message in result.err, git(root, "status", "--porcelain")) == (2, True, "")
