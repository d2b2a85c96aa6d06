"""Real bubblewrap, pip and npm, against indexes on loopback."""

import hashlib
import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import jsonschema
import pytest
from google.protobuf import json_format
from in_toto_attestation.predicates.provenance.v1 import provenance_pb2
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement

from tests.indexes import serving
from tests.managers import package_json, runner, start_of
from tests.support import COMMAND, ROOT, closed, commit, git, need, run, wait_until, write


def verify(root, *arguments):
    result = run("verify", root, "--format", "json", *arguments)
    assert result.code in (0, 1), result.err
    jsonschema.validate(result.json, closed(json.loads((ROOT / "auditor/verify/record.schema.json").read_text())))
    assert (result.json["verdict"] in ("verified", "setup-only")) == (result.code == 0)
    assert result.json["verified"] == (result.json["verdict"] == "verified")
    return result.json


def project(tmp_path, *checks, files=(), **settings):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in ({"checks": checks} | settings).items())
    return commit(tmp_path / "repo", {".repro-audit.toml": "[verify]\n" + lines, **dict(files)})


def causes(record):
    return [each["cause"] for each in record["problems"]]


def classes(record):
    return {each["subject"]: each["class"] for each in record["differences"]}


def test_the_clean_sample_verifies_twice_with_one_fingerprint(tmp_path, index):
    root = shutil.copytree(ROOT / "sample_repos/clean", tmp_path / "repo")
    download = ["download", "--quiet", "--require-hashes", "-r", root / "requirements.txt", "-d", tmp_path / "wheels"]
    subprocess.run(["env", "-u", "PIP_INDEX_URL", need("pip"), *download], check=True)
    index.wheels |= {file.name: file.read_bytes() for file in (tmp_path / "wheels").iterdir()}
    index.manifests["bottle"] = {}
    record = verify(commit(root))
    assert (record["problems"], record["differences"]) == ([], [])
    assert [each["fingerprint"] for each in record["runs"]] == [record["fingerprint"]] * 2
    assert {result for name, result in record["runs"][0]["results"].items() if name.startswith("test ")} == {"passed"}
    assert {(each["destination"], each["allowed"]) for each in record["runs"][0]["network"]} == {
        (index.server.address, True)
    }
    assert git(root, "status", "--porcelain", "--ignored") == ""


def test_an_uncommitted_file_and_an_undeclared_package_are_told_apart(tmp_path, index):
    case = "import unittest, {}\nclass A(unittest.TestCase): pass"
    tests = {"tests/test_a.py": case.format("helper"), "tests/test_b.py": case.format("jinja2")}
    root = commit(tmp_path / "repo", {"requirements.txt": "alpha==1.0.0", **tests})
    record = verify(write(root, {"tests/helper.py": ""}))
    assert causes(record) == ["uncommitted file", "undeclared package"]
    assert [
        "`tests/helper.py`" in record["problems"][0]["message"],
        "`jinja2`" in record["problems"][1]["message"],
    ] == [
        True,
        True,
    ]


def test_a_locked_node_project_needs_no_configuration(tmp_path, index):
    manifest = {"name": "a", "scripts": {"test": "node a.js"}, "dependencies": {"alpha": "1"}}
    root = write(tmp_path / "repo", {"package.json": json.dumps(manifest), "a.js": 'console.log(require("alpha"));'})
    runner("npm", tmp_path)(root, "install --package-lock-only")
    record = verify(commit(root))
    assert (record["verified"], record["runs"][0]["results"]["package node alpha"]) == (True, "1.0.0")
    index.publish("alpha", "1.1.0")
    assert causes(verify(root, "--setup", "npm install --no-save alpha@1.1.0")) == ["version mismatch"]


def test_tests_that_unittest_would_not_run_are_no_pass(tmp_path, index):
    root = commit(tmp_path / "repo", {"requirements.txt": "alpha==1.0.0", "test_a.py": "def test_a(): assert False"})
    record = verify(root)
    # This index has no pytest, which was our own addition.
    assert (record["verdict"], "pip install pytest" in record["problems"][0]["message"]) == ("plan-wrong", True)


def test_yarn_gets_the_proxy(tmp_path, index, monkeypatch):
    root = write(tmp_path / "repo", package_json({"alpha": "1"}, index.server.url))
    runner("@yarnpkg/cli-dist/bin/yarn.js", tmp_path)(root, "install --no-immutable --mode update-lockfile")
    write(
        root, {".yarnrc.yml": (root / ".yarnrc.yml").read_text() + "nodeLinker: node-modules\n", ".gitignore": ".yarn"}
    )
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/yarn").symlink_to(start_of("@yarnpkg/cli-dist/bin/yarn.js")[1])
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    assert verify(commit(root))["problems"] == []


def test_a_configured_value_is_not_recorded(tmp_path, scratch):
    root = commit(
        tmp_path / "repo", {".repro-audit.toml": '[verify]\nchecks = ["test $KEY"]\nvariables.KEY = "hunter2"'}
    )
    record = verify(root)
    assert (record["verified"], "hunter2" in json.dumps(record)) == (True, False)


def test_a_newly_published_version_is_fixture_drift(tmp_path, index):
    root = project(tmp_path, "python -c 'import alpha; print(alpha.VERSION)'", files={"requirements.txt": "alpha"})
    assert verify(root, "--record", root / "replay.json")["verified"]
    commit(root)
    index.publish("alpha", "1.1.0")
    record = verify(root, "--check", root / "replay.json")
    assert set(classes(record).values()) == {"fixture drift"}
    assert all(each["detail"].endswith("`alpha` went from `1.0.0` to `1.1.0`.") for each in record["differences"])


def test_each_difference_gets_its_class(tmp_path, scratch):
    script = """
        import os, random, time
        os.mkdir("out")
        values = {"zone": time.ctime(0), "order": list(set("abcdefgh")), "same": 1}
        values |= {"dice": random.random(), "meant": random.random()}
        for name, value in values.items():
            print(value, file=open(f"out/{name}", "w"))
        """
    root = project(tmp_path, "python a.py", files={"a.py": script}, outputs=["out"], variance=["out/meant"])
    record = verify(root, "--vary")
    assert classes(record) == {
        "file out/dice": "unexplained nondeterminism",
        "file out/meant": "intended variance",
        "file out/zone": "environmental variance",
        "file out/order": "environmental variance",
    }
    assert ["time zone" in record["differences"][2]["detail"], "hash order" in record["differences"][3]["detail"]] == [
        True,
        True,
    ]


def test_a_record_names_the_file_the_host_or_the_runner_that_changed(tmp_path, scratch):
    root, saved = project(tmp_path, "cp data out", files={"data": "1"}, outputs=["out"]), tmp_path / "replay.json"
    record = verify(root, "--record", saved, "--attestation", tmp_path / "statement.json")
    message = json_format.Parse((tmp_path / "statement.json").read_text(), statement_pb2.Statement())
    Statement.copy_from_pb(message).validate()
    json_format.ParseDict(json_format.MessageToDict(message.predicate), provenance_pb2.Provenance())
    assert [(each.name, each.digest["sha256"]) for each in message.subject] == [
        ("out", hashlib.sha256(b"1").hexdigest())
    ]
    assert verify(root, "--check", saved)["verified"]
    record["runs"] = [{"results": record["runs"][0]["results"] | {"file out": "other"}}]
    other_host = {"layers": record["layers"] | {"host": record["layers"]["host"] | {"libc": "musl"}}}
    for change, expected in (
        (other_host, "environmental variance"),
        ({"runner": "old"}, "runner change"),
        ({}, "unexplained nondeterminism"),
    ):
        other = write(tmp_path, {"other.json": json.dumps(record | change)}) / "other.json"
        assert classes(verify(root, "--check", other)) == {"file out": expected}
    (found,) = verify(commit(root, {"data": "2"}), "--check", saved)["differences"]
    assert (found["class"], "`data` changed" in found["detail"]) == ("fixture drift", True)


def test_the_first_format_of_record_opens(tmp_path, scratch):
    root = project(tmp_path, "echo 1 > out", outputs=["out"])
    assert verify(root, "--check", ROOT / "tests/stored/replay-1.json")["verified"]


def test_a_denied_server_receives_no_request(tmp_path, scratch):
    need("curl")
    with serving(lambda request: (200, {}, b"")) as server:
        fetch = f"curl -sSf --noproxy '' {server.url}"
        root = project(tmp_path, fetch)
        (problem,) = verify(root, "--allow", server.address)["problems"]
        assert f'`allow-checks = ["{server.address}"]`' in problem["message"]
        assert f'`allow = ["{server.address}"]`' in verify(root, "--setup", fetch)["problems"][0]["message"]
        assert not verify(root, "--run", f"curl -sSf --noproxy '*' {server.url}")["verified"]
        assert "simulation" in run("verify", root, "--setup", fetch, "--allow", server.address, "--dry-run").out
        assert server.asked == []
        assert verify(project(tmp_path, fetch, **{"allow-checks": [server.address]}))["verified"]
        assert server.asked == ["/", "/"]


def test_commands_see_neither_the_home_the_variables_nor_the_checkout(tmp_path, scratch, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "hunter2")
    checks = [
        'test -z "$SHOP_KEY$(ls -A ~)"',
        f"test ! -e {tmp_path}/repo",
        "! touch /usr/a",
        'test "$(getent passwd "$(id -u)" | cut -d: -f6)" = ~',
        "touch a; chmod 0 ~",
        "git ls-files",
    ]
    root = project(tmp_path, *checks)
    assert verify(root)["problems"] == []
    assert not (root / "a").exists()


def is_running(mark):
    def holds(file):
        try:
            return file.read_bytes().startswith(f"sleep\0{mark}".encode())
        except OSError:
            return False

    return any(map(holds, Path("/proc").glob("[0-9]*/cmdline")))


@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_no_process_or_folder_is_left(tmp_path, scratch, stop):
    mark = f"600.{time.time_ns()}"
    root = project(tmp_path, f"setsid sleep {mark} & sleep {mark}")
    if stop is None:
        assert causes(verify(root, "--timeout", "0.5")) == ["timeout"]
    else:
        with subprocess.Popen(
            [*COMMAND, "verify", root], stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)
        ) as process:
            wait_until(lambda: is_running(mark))
            process.send_signal(stop)
            *_, stopped, last = process.communicate()[1].decode().splitlines()
            assert (stopped.startswith("It was stopped after"), last) == (True, "repro-audit: interrupted.")
            assert process.returncode == 130
    wait_until(lambda: not is_running(mark))


def test_without_bubblewrap_it_runs_only_on_request_and_says_so(tmp_path, scratch, monkeypatch):
    root = project(tmp_path, "true")
    (write(tmp_path, {"bin/bwrap": "#!/bin/sh\necho Permission denied >&2; exit 1"}) / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    refused, allowed = run("verify", root), run("verify", root, "--no-sandbox")
    assert (refused.code, "AppArmor" in refused.err) == (2, True)
    assert (allowed.code, "**Verified, with no sandbox.**" in allowed.out) == (0, True)
