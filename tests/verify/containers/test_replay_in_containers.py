"""`verify` with a real rootless Podman. The fixture fails a test that leaves an image, a container or a file."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.indexes import serving
from tests.remote.conftest import call
from tests.support import COMMAND, ROOT, closed, commit, run, wait_until, write

UNITTEST = "import unittest\nclass Sums(unittest.TestCase):\n    def test_one(self):\n        self.assertEqual({}, 2)\n"
PYTHON = {"requirements.txt": "", "app.py": "TWO = 2\n", "test_app.py": "import app\n" + UNITTEST.format("app.TWO")}


def verify(root, *arguments):
    result = run("verify", root, "--format", "json", *arguments)
    assert result.code in (0, 1), result.err
    if "--dry-run" not in arguments:
        schema = closed(json.loads((ROOT / "auditor/verify/record.schema.json").read_text()))
        assert [each.message for each in jsonschema.Draft202012Validator(schema).iter_errors(result.json)] == []
    return result.json


def project(tmp_path, base, *lines, files=()):
    return commit(tmp_path / "repo", {"Dockerfile": "\n".join([f"FROM {base}", *lines, ""]), **dict(files)})


def outcome(record):
    return record["verdict"], [each["cause"] for each in record["problems"]]


def test_a_test_stage_verifies_test_by_test_and_the_record_names_what_ran(tmp_path, podman):
    lines = ("WORKDIR /app", "FROM base AS test", "COPY . .", "FROM base AS shipped", "RUN false")
    root = project(tmp_path, f"{podman.python} AS base", *lines, files=PYTHON)
    write(root, {"app.py": "TWO = 3\n"})
    record = verify(root, "--container", "--attestation", tmp_path / "statement.json", "--logs", tmp_path / "logs")
    assert outcome(record) == ("verified", [])
    assert record["runs"][0]["results"]["test test_app.Sums.test_one"] == "passed"
    assert [each["fingerprint"] for each in record["runs"]] == [record["fingerprint"]] * 2
    digest, container = call("crane", "digest", podman.python).decode().strip(), record["container"]
    assert (container["target"], container["bases"]) == ("test", {podman.python: digest})
    assert len(set(container["images"])) == 2
    assert record["layers"]["host"]["engine"] == "Podman " + podman("--version").split()[-1]
    assert record["layers"]["host"]["python"] == ".".join(map(str, sys.version_info[:3]))
    assert any("the image's own copy of the source, in `/app`" in each for each in record["boundary"])
    assert any("open and not recorded" in each for each in record["boundary"])
    predicate = json.loads((tmp_path / "statement.json").read_text())["predicate"]
    assert predicate["runDetails"]["builder"]["id"] == "urn:repro-audit:podman"
    base = {"name": podman.python, "digest": {"sha256": digest.removeprefix("sha256:")}}
    assert base in predicate["buildDefinition"]["resolvedDependencies"]
    assert "COPY . ." in (tmp_path / "logs/001-set-up.log").read_text()


def test_an_image_that_cannot_run_the_tests_is_set_up_only_and_never_at_fault(tmp_path, podman):
    root = project(tmp_path, podman.base, "COPY app.py /app/", files=PYTHON)
    record = verify(root, "--container")
    assert outcome(record) == ("setup-only", [])
    assert any("as the image has no `python`" in each for each in record["boundary"])
    assert outcome(verify(root, "--container", "--run", "pytest")) == ("plan-wrong", ["an unfit image"])


def test_an_image_with_no_shell_is_chosen_unasked_and_only_built(tmp_path, podman):
    root = project(tmp_path, "scratch", "COPY data /", files={"data": "a"})
    plan = run("verify", root, "--dry-run").out
    assert "with Podman" in plan
    assert "because there is no project that can be set up on this machine" in plan
    assert outcome(verify(root)) == ("setup-only", [])
    assert outcome(verify(root, "--container", "--run", "true")) == ("plan-wrong", ["no shell"])


def test_it_is_chosen_where_bubblewrap_is_blocked(tmp_path, podman, monkeypatch):
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\nexit 1\n"}).joinpath("bin/bwrap").chmod(0o755)
    root = project(tmp_path, podman.base, files=PYTHON)
    assert "container" not in verify(root, "--dry-run")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    record = verify(root, "--dry-run")
    assert (record["container"]["why"], record["obstacle"]) == ("bubblewrap cannot be had", "")
    assert "container" not in verify(root, "--dry-run", "--no-sandbox")


def test_a_client_with_no_daemon_is_no_engine(tmp_path, monkeypatch):
    write(tmp_path, {"bin/podman": "#!/bin/sh\necho 'Error: no machine' >&2\nexit 125\n"})
    (tmp_path / "bin/podman").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    root = project(tmp_path, "example.com/base")
    for arguments in ((), ("--container",)):
        result = run("verify", root, *arguments)
        assert result.code == 2
        assert "Podman does not work here: `Error: no machine`." in result.err
        assert "Docker is not installed." in result.err or "Docker does not work here" in result.err


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("RUN echo no compiler && exit 3", ("project-fails", ["a failed build"])),
        ("COPY secret.txt /", ("project-fails", ["uncommitted file"])),
        ("RUN --mount=type=secret,id=key cat /run/secrets/key", ("plan-wrong", ["a part left out"])),
        ("FROM {registry}/busybox:gone", ("project-fails", ["missing image"])),
    ],
)
def test_a_build_that_fails_is_traced(tmp_path, podman, line, expected):
    root = project(tmp_path, podman.base, line.format(registry=podman.registry))
    assert outcome(verify(write(root, {"secret.txt": ""}), "--container")) == expected


def test_a_secret_argument_is_not_printed(tmp_path, podman):
    root = project(tmp_path, podman.base, "ARG API_TOKEN", 'RUN echo "it is $API_TOKEN" && false')
    result = run("verify", root, "--container-arg", "API_TOKEN=hunter2hunter2", "--record", tmp_path / "record.json")
    assert "it is ***" in result.out
    assert "hunter2" not in result.out + result.err + (tmp_path / "record.json").read_text()


def test_a_link_out_of_the_tree_is_not_built(tmp_path, podman):
    write(tmp_path, {"outside": "*"})
    root = project(tmp_path, podman.base)
    (root / ".dockerignore").symlink_to(tmp_path / "outside")
    result = run("verify", commit(root), "--container")
    assert result.code == 2
    assert "`.dockerignore` is a link that leaves the committed tree" in result.err


def test_a_failing_check_runs_on_a_copy_beside_the_images_packages(tmp_path, podman):
    files = {"list": "", "tests/a.sh": "cat installed && exit 4", ".dockerignore": "tests"}
    root = project(tmp_path, podman.base, "WORKDIR /srv", "COPY . .", "RUN echo wrong sum > installed", files=files)
    record = verify(root, "--container", "--run", "sh tests/a.sh")
    assert outcome(record) == ("project-fails", ["command failed"])
    assert record["problems"][0]["log"] == ["wrong sum"]
    assert any("a copy of the committed tree, put in `/srv`" in each for each in record["boundary"])


def test_a_check_has_no_network_no_capabilities_and_no_proxy(tmp_path, podman, monkeypatch):
    monkeypatch.setenv("ftp_proxy", "http://me:hunter2@127.0.0.1:9")
    asked = []
    with serving(lambda request: asked.append(request.path) or (200, {}, b"ok")) as server:
        root = project(tmp_path, podman.base, f"RUN wget -q -O- {server.url}/build")
        confined = "grep -c -E '^CapBnd:.0+$|^NoNewPrivs:.1' /proc/self/status | grep 2 && ! env | grep hunter2"
        record = verify(root, "--container", "--run", confined, "--run", f"wget -O- {server.url}/check")
    assert asked == ["/build"] * 2
    assert record["runs"][0]["results"][f"exit of {confined}"] == "0"
    assert outcome(record) == ("plan-wrong", ["network"])


def test_a_dev_container_gets_its_workspace_variables_and_commands_and_nothing_of_the_host(tmp_path, podman):
    settings = {
        "image": podman.base,
        "workspaceFolder": "/work/shop",
        "containerEnv": {"MODE": "dev"},
        "remoteEnv": {"PATH": "${containerEnv:PATH}:/opt"},
        "onCreateCommand": ["sh", "-c", "mkdir /opt && cp tool /opt/ && chmod +x /opt/tool"],
        "postCreateCommand": "tool > made",
        "initializeCommand": f"touch {tmp_path}/touched",
        "mounts": [f"source={tmp_path},target=/host,type=bind"],
    }
    files = {".devcontainer/devcontainer.json": json.dumps(settings), "tool": "#!/bin/sh\necho $MODE $PWD"}
    files[".repro-audit.toml"] = '[verify]\noutputs = ["made", "out/*.txt"]\n'
    root = commit(tmp_path / "repo", files)
    record = verify(root, "--container", "--run", "test ! -e /host", "--run", "mkdir out && cp made out/a.txt")
    assert outcome(record) == ("verified", [])
    digest = "sha256:" + hashlib.sha256(b"dev /work/shop\n").hexdigest()
    assert [record["runs"][0]["results"][f"file {name}"] for name in ("made", "out/a.txt")] == [digest] * 2
    assert "`initializeCommand` and `mounts`" in record["container"]["omissions"][0]
    assert not (tmp_path / "touched").exists()


def test_each_build_is_uncached_and_a_record_chooses_the_container_again(tmp_path, podman):
    files = {".repro-audit.toml": '[verify]\nchecks = ["true"]\noutputs = ["out"]\n', "a": ""}
    root = project(tmp_path, podman.base, "WORKDIR /app", "COPY a .", "RUN head -c9 /dev/urandom > out", files=files)
    record = verify(root, "--container", "--record", tmp_path / "record.json")
    assert (record["verdict"], [each["subject"] for each in record["differences"]]) == ("runs-differ", ["file out"])
    again = verify(root, "--check", tmp_path / "record.json", "--dry-run")
    assert again["container"]["why"] == "the record was made in one"


def test_varying_finds_an_input_and_the_users_own_base_stays(tmp_path, podman):
    by_digest = podman.base.rpartition(":")[0] + "@" + call("crane", "digest", podman.base).decode().strip()
    podman("pull", by_digest)
    before = podman.holdings()
    record = verify(project(tmp_path, by_digest), "--container", "--vary", "--run", "echo $SEED")
    assert [(each["subject"], each["class"]) for each in record["differences"]] == [
        ("log of echo $SEED", "environmental variance")
    ]
    assert any(each.startswith("Not fetched, as the engine had them") for each in record["boundary"])
    assert podman.holdings() == before
    podman("rmi", by_digest)


def sleepers(seconds):
    def command_of(folder):
        try:
            return (folder / "cmdline").read_bytes()
        except OSError:
            return b""

    return [each for each in Path("/proc").glob("[0-9]*") if command_of(each) == f"sleep\0{seconds}\0".encode()]


@pytest.mark.parametrize("in_build", [True, False])
def test_an_interrupt_leaves_nothing(tmp_path, podman, in_build):
    seconds = 100_000 + os.getpid()
    wait = f"sleep {seconds}"
    root = project(tmp_path, f"{podman.base} AS one", "RUN touch a", "FROM one", f"RUN {wait if in_build else ':'}")
    arguments = ["verify", root, "--container", "--run", wait]
    with subprocess.Popen([*COMMAND, *arguments], cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: sleepers(seconds))
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert (podman.holdings(), sleepers(seconds)) == (([], "", ""), [])


def test_a_check_that_runs_out_of_time_is_stopped(tmp_path, podman):
    seconds = 200_000 + os.getpid()
    podman("pull", podman.base)
    root = commit(tmp_path / "repo", {".devcontainer.json": json.dumps({"image": podman.base})})
    record = verify(root, "--container", "--run", f"sleep {seconds}", "--timeout", "0.5")
    assert record["runs"][0]["results"][f"exit of sleep {seconds}"] == "timed out"
    assert (outcome(record), sleepers(seconds)) == (("plan-wrong", ["timeout"]), [])
    podman("rmi", podman.base)
