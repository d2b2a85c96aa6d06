"""Each verdict claims only what ran. Real bubblewrap, pip and npm, against indexes on loopback."""

import json
import shlex
import sys

import pytest

from tests.support import commit, need, run, workflow
from tests.verify.test_replay import causes, project, verify

CI = ".github/workflows/ci.yml"
HERE = {".python-version": "{}.{}".format(*sys.version_info)}


def case(body, imports="os"):
    return f"import unittest, {imports}\nclass A(unittest.TestCase):\n    def test_a(self): {body}\n"


def repository(tmp_path, files):
    return commit(tmp_path / "repo", {"requirements.txt": "alpha", **HERE, **files})


def corrected(root, record):
    """Follows the advice to the letter."""
    (problem,) = record["problems"]
    return verify(root, *shlex.split(problem["option"]))


def test_a_project_that_cannot_start_is_not_verified(tmp_path, index):
    record = verify(repository(tmp_path, {"shop/__init__.py": "from alpha import gone"}))
    assert (record["verdict"], "cannot import name 'gone'" in record["problems"][0]["message"]) == (
        "project-fails",
        True,
    )


@pytest.mark.parametrize(
    "files", [{}, {"job.py": "import alpha\nraise SystemExit(1)"}, {"test_a.py": case("self.skipTest('later')")}]
)
def test_with_none_of_its_code_run_it_is_set_up_only(tmp_path, index, files):
    result = run("verify", repository(tmp_path, files))
    assert (result.code, "**Set-up only.**" in result.out, "Verified" in result.out + result.err) == (0, True, False)


def test_a_list_that_we_left_out_is_our_fault(tmp_path, index):
    index.publish("beta", "1.0.0")
    root = repository(tmp_path, {"requirements-docs.txt": "beta", "test_a.py": case("pass", "beta")})
    record = verify(root)
    assert (record["verdict"], causes(record)) == ("plan-wrong", ["not installed"])
    assert corrected(root, record)["verdict"] == "verified"


def test_a_variable_comes_from_the_job_or_is_asked_for(tmp_path, index):
    root = repository(tmp_path, {"test_a.py": case("os.environ['SHOP']")})
    record = verify(root)
    assert (record["verdict"], record["problems"][0]["option"]) == ("plan-wrong", "--variable SHOP=VALUE")
    assert verify(commit(root, {"Makefile": "test:\n\tSHOP=1 python -m unittest\n"}))["verdict"] == "verified"


def test_tests_are_compared_one_by_one(tmp_path, index):
    noisy = case("print(os.urandom(8))") + "    def test_b(self): assert os.path.exists('data')\n"
    root, saved = repository(tmp_path, {"test_a.py": noisy, "data": ""}), tmp_path / "replay.json"
    record = verify(root, "--record", saved)
    assert (record["verdict"], record["summary"].startswith("2 tests passed on Python")) == ("verified", True)
    assert "kernel" in record["layers"]["host"]
    (root / "data").unlink()
    (problem,) = verify(commit(root))["problems"]
    assert "1 of 2 tests failed: `test_a.A.test_b`" in problem["message"]


def test_a_failed_set_up_has_its_time_its_cause_and_its_whole_log(tmp_path, scratch):
    noise = "seq 100"
    root = project(tmp_path, "true", setup=[f"sleep 0.2; echo 'a.c:1:1: error: no'; {noise}; false"])
    record = verify(root, "--logs", tmp_path / "logs")
    assert record["runs"][0]["setup_seconds"] > 0
    assert "a.c:1:1: error: no" in record["problems"][0]["log"]
    assert (tmp_path / "logs/001-set-up.log").read_text().endswith("\n99\n100\n")


def test_a_missing_runtime_stops_it_before_set_up(tmp_path, index):
    result = run("verify", repository(tmp_path, {".python-version": "3.3"}))
    assert (result.code, "--install-missing" in result.err, index.server.asked) == (2, True, [])


def test_a_jobs_postgres_is_started_and_an_undeclared_one_is_named(tmp_path, index):
    need("postgres")
    root = repository(tmp_path, {"test_a.py": case("socket.create_connection(('localhost', 5432))", "socket")})
    connects = "psql -h localhost -U postgres -c 'select 1'"
    record = verify(root, "--run", connects)
    assert (record["verdict"], record["problems"][0]["option"]) == ("plan-wrong", "--service postgres")
    assert verify(root, "--run", connects, "--service", "postgres")["verified"]
    job = "    services: {db: {image: 'postgres:9', ports: ['5432:5432']}}\n"
    record = verify(commit(root, {CI: workflow("run: python -m unittest", job=job)}))
    (service,) = record["plan"]["services"]
    assert (record["verified"], service["declared"]) == (True, "9")
    assert record["layers"]["host"]["PostgreSQL"] == service["version"]


def test_another_language_keeps_it_from_a_whole_claim(tmp_path, index):
    manifest = json.dumps({"name": "a", "scripts": {"build": "true"}})
    result = run("verify", commit(tmp_path / "repo", {"package.json": manifest, "Gemfile": "gem 'rails'"}))
    assert "**Verified in part.** No test was run. A smoke check passed on Node" in result.out
    assert "Left out: `Gemfile`." in result.err


def test_rust_is_built_and_tested(tmp_path, scratch):
    need("cargo")
    files = {"Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"\n', "src/lib.rs": "#[test] fn adds() {}"}
    assert verify(commit(tmp_path / "repo", files))["summary"].startswith("1 test passed on Rust")


def test_a_variable_does_not_reach_the_sandboxs_own_program(tmp_path, scratch):
    """The loader of any program that got these would write a file there."""
    root = project(tmp_path, "true")
    options = ("--variable", "LD_DEBUG=files", "--variable", f"LD_DEBUG_OUTPUT={tmp_path}/loaded")
    verify(root, *options)
    assert list(tmp_path.glob("loaded*")) == []


def test_a_record_of_an_earlier_release_keeps_its_commands(tmp_path, index):
    root, saved = repository(tmp_path, {"test_a.py": case("pass")}), tmp_path / "replay.json"
    old = json.loads(json.dumps(verify(root, "--run", "true")))
    saved.write_text(json.dumps({key: value for key, value in old.items() if key != "verdict"}))
    record = verify(root, "--check", saved)
    assert (record["plan"]["checks"], record["differences"]) == (["true"], [])


def test_a_check_that_passes_only_once_is_no_plain_failure(tmp_path, scratch):
    # With no sandbox, the second run finds what the first left.
    root = project(tmp_path, f"mkdir {tmp_path}/seen")
    assert verify(root, "--no-sandbox")["verdict"] == "runs-differ"


def test_an_index_that_does_not_answer_says_nothing_of_the_project(tmp_path, index):
    index.server.shutdown()
    index.server.server_close()
    result = run("verify", repository(tmp_path, {}))
    assert (result.code, "could not reach" in result.err) == (2, True)
